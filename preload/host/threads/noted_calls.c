#include "preload/host/threads/noted_calls.h"

#include <sys/prctl.h>

#include "preload/blocking/sys.h"
#include "preload/host/libc/imports.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/libc/symbols.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"

typedef long any_fn(long a, long b, long c, long d, long e, long f);

/* `frame` is the wrapper's, whose return address is in the host's code. */
static inline long call_noted(any_fn *function, struct pp_own_frame frame, const long *a)
{
	struct pp_thread *thread = pp_self;

	if (thread) {
		thread->noted_call.function_avma = (uintptr_t)function;
		thread->noted_call.caller_fp = (uintptr_t)frame.record[0];
		thread->noted_call.return_avma = (uintptr_t)frame.record[1];
		thread->noted_call.end_avma = (uintptr_t)frame.end;
		atomic_store_explicit(&thread->noted_call.frame_avma, (uintptr_t)frame.record,
				      memory_order_release);
	}
	long result = function(a[0], a[1], a[2], a[3], a[4], a[5]);

	if (thread)
		atomic_store_explicit(&thread->noted_call.frame_avma, 0, memory_order_relaxed);
	return result;
}

#define PP_NOTED_CALL(name)                                                                        \
	static any_fn *wrapped_##name;                                                             \
	static long noted_##name(long a, long b, long c, long d, long e, long f)                   \
	{                                                                                          \
		return call_noted(wrapped_##name, PP_OWN_FRAME,                                    \
				  (const long[]){ a, b, c, d, e, f });                             \
	}
#include "preload/host/threads/noted_calls.def"
#undef PP_NOTED_CALL

/* A function that the program or an earlier library defines is left alone. */
static void wrap(const char *name, any_fn **wrapped_ret, any_fn *wrapper)
{
	void *next = pp_symbol_next(name, NULL);
	void *first = next ? pp_symbol_first(name) : NULL;

	if (!next || first != pp_interposer_of(next))
		return;
	*wrapped_ret = first;
	pp_imports_wrap(name, first, wrapper);
}

static void wrap_all(void)
{
#define PP_NOTED_CALL(name) wrap(#name, &wrapped_##name, noted_##name);
#include "preload/host/threads/noted_calls.def"
#undef PP_NOTED_CALL
}

/* Root can open the files all the same. */
static bool are_waits_hidden(void)
{
	long dumpable = pp_sys(prctl, PR_GET_DUMPABLE);

	return dumpable >= 0 && dumpable != 1 && pp_sys(geteuid) != 0;
}

void pp_noted_calls_prepare(bool makes_thread)
{
	static atomic_bool is_too_late;

	if (is_too_late)
		return;
	is_too_late = makes_thread;
	if (!pp_plan.is_wall || !pp_is_active() || !pp_thread_is_alone() || !are_waits_hidden())
		return;
	is_too_late = true;
	wrap_all();
}
