#include "preload/blocking/jit_code.h"

#include "preload/blocking/lock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"
#include "unwind/memory/jit_ranges.h"

static pp_lock_t lock;
static _Atomic bool has_news;

/* Without memory for this the unwinder still has frame pointers, and marks what it cannot do. */
static void tell_unwinder(const struct pp_record *record)
{
	struct pp_jit_ranges *ranges = &pp_own_unwinder.jit;
	const struct pp_code_record *code = &record->code;

	if (code->flags & PP_CODE_IS_BYTECODE)
		return;
	if (record->type == PP_RECORD_CODE_LOAD)
		pp_jit_ranges_add(ranges, code->avma, code->size, code->unwinding, pp_map);
	else if (record->type == PP_RECORD_CODE_MOVE)
		pp_jit_ranges_move(ranges, code->avma, code->new_avma, pp_map);
	else
		pp_jit_ranges_remove(ranges, code->avma);
}

void pp_jit_code_put(const struct pp_record *record)
{
	pp_lock(&lock);
	tell_unwinder(record);
	pp_queue_put(record);
	has_news = true;
	pp_unlock(&lock);
}

void pp_jit_code_try_register(const struct pp_record *record)
{
	if (pp_try_lock(&lock)) {
		tell_unwinder(record);
		pp_unlock(&lock);
	} else {
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
	}
}

bool pp_jit_code_is_known(const struct pp_record *record)
{
	uint64_t avma = record->code.avma;
	struct pp_jit_range code;

	return pp_jit_ranges_find(&pp_own_unwinder.jit, avma, &code) && code.start_avma == avma &&
	       code.end_avma == avma + record->code.size;
}

bool pp_jit_code_take_news(void)
{
	return atomic_exchange(&has_news, false);
}

static void after_fork(void)
{
	if (lock != 0)
		pp_jit_ranges_after_fork(&pp_own_unwinder.jit);
	lock = 0;
}

const struct pp_component pp_component_jit_code = { .after_fork = after_fork };
