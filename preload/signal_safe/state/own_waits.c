#include "preload/signal_safe/state/own_waits.h"

#include <sys/resource.h>

#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/process.h"

uint64_t pp_own_waits_look(struct pp_thread *thread, bool is_from_tick)
{
	struct pp_switch_history *history = &thread->switches;
	struct pp_own_look look = { .sleeps = history->sleeps,
				    .preemptions = history->preemptions };
	struct rusage usage;

	/* Not by the vDSO, which can fault: this runs under no guard. */
	look.before_ns = pp_clock_ns(CLOCK_MONOTONIC);
	look.cpu_ns = pp_clock_ns(pp_thread_clock(0));
	look.after_ns = pp_clock_ns(CLOCK_MONOTONIC);
	if (look.before_ns == 0 || look.cpu_ns == 0)
		return 0;
	if (pp_preemption_needs_counts(history, &look)) {
		if (pp_sys(getrusage, RUSAGE_THREAD, &usage) != 0)
			return 0;
		look.sleeps = usage.ru_nvcsw;
		look.preemptions = usage.ru_nivcsw;
	}
	return pp_preemption_take_look(history, &look, is_from_tick, pp_process.tick_ns);
}
