#include "preload/signal_safe/state/wall_schedule.h"

#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/wake.h"

_Atomic uint64_t pp_wall_due_ns[PP_MAX_THREADS];

void pp_wall_observe_soon(const struct pp_thread *thread)
{
	if (pp_plan.is_wall) {
		pp_wall_due_ns[thread->slot] = 0;
		pp_wake_for_wall();
	}
}

void pp_wall_observe_all_soon(void)
{
	for (uint32_t slot = 0; slot < pp_threads.count; slot++)
		pp_wall_due_ns[slot] = 0;
}
