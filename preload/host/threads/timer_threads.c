/*
 * libc runs a SIGEV_THREAD timer's function on a thread of its own making, with every signal
 * blocked. Such a thread can be sampled only if it passes through us first.
 * Context: the program's threads.
 */
#include <signal.h>
#include <time.h>

#include "preload/host/libc/interpose.h"
#include "preload/host/threads/lifetime.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/process.h"

PP_INTERPOSE_VERSION(timer_create, "GLIBC_2.34");
/* The same function, as librt had it. */
PP_INTERPOSE_OLD(pp_old_timer_create, timer_create, PP_EARLY_LIBC_VERSION("GLIBC_2.3.3"));

typedef void notify_fn(union sigval value);

/*
 * The one argument that libc passes is the host's, so each of the host's functions gets a wrapper
 * of its own. Those beyond the eighth run unwrapped.
 */
#define FOR_EACH_ENTRY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE_ENTRY(index)                                                                        \
	static void notify_##index(union sigval value)                                             \
	{                                                                                          \
		pp_lifetime_enter_late();                                                          \
		functions[index](value);                                                           \
	}
#define NAME_ENTRY(index) notify_##index,

static notify_fn *_Atomic functions[8];

FOR_EACH_ENTRY(DEFINE_ENTRY)

static notify_fn *entry_for(notify_fn *function)
{
	static notify_fn *const entries[PP_COUNT_OF(functions)] = { FOR_EACH_ENTRY(NAME_ENTRY) };

	for (size_t i = 0; i < PP_COUNT_OF(functions); i++) {
		notify_fn *present = NULL;

		if (atomic_compare_exchange_strong(&functions[i], &present, function) ||
		    present == function)
			return entries[i];
	}
	return function;
}

static int create(clockid_t clock, struct sigevent *event, timer_t *timer_ret)
{
	if (!event || event->sigev_notify != SIGEV_THREAD || !event->sigev_notify_function ||
	    !pp_is_active())
		return PP_REAL(timer_create)(clock, event, timer_ret);
	struct sigevent wrapped = *event;

	wrapped.sigev_notify_function = entry_for(event->sigev_notify_function);
	return PP_REAL(timer_create)(clock, &wrapped, timer_ret);
}

PP_EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer_ret)
{
	return create(clock, event, timer_ret);
}

int pp_old_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer_ret)
{
	return create(clock, event, timer_ret);
}
