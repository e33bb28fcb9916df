#include "preload/blocking/jit_code.h"

#include "preload/host/start/run.h"
#include "preload/sampler/disk/jitdump.h"
#include "preload/sampler/main/round.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/record_queue.h"
#include "unwind/jit_code.h"

static pp_lock_t lock;
static _Atomic bool has_news;

/* Without memory for this the unwinder still has frame pointers, and marks what it cannot do. */
static void tell_unwinder(const struct pp_record *record)
{
	uint64_t avma = record->code.avma;

	if (record->type == PP_RECORD_CODE_LOAD)
		pp_jit_code_add(avma, record->code.size, record->code.unwinding, pp_map);
	else if (record->type == PP_RECORD_CODE_MOVE)
		pp_jit_code_move(avma, record->code.new_avma, pp_map);
	else
		pp_jit_code_remove(avma);
}

void pp_code_describe(const struct pp_record *record)
{
	if (!pp_is_active())
		return;
	pp_jitdump_prepare();
	pp_lock(&lock);
	tell_unwinder(record);
	pp_queue_put(record);
	has_news = true;
	pp_unlock(&lock);
}

void pp_code_describe_on_sampler(const struct pp_record *record)
{
	if (pp_try_lock(&lock)) {
		tell_unwinder(record);
		pp_unlock(&lock);
	}
	pp_sinks_put(record);
}

/* Code comes in bursts. A sampler with a pass in view is not woken for each function. */
static uint64_t poll(uint64_t now_ns)
{
	return atomic_exchange(&has_news, false) ? now_ns + PP_FLUSH_INTERVAL_NS : PP_NEVER;
}

static void after_fork(void)
{
	lock = 0;
}

const struct pp_component pp_component_code = { .after_fork = after_fork, .poll = poll };
