/*
 * Wall mode's samples of time off the CPU, which the sampler takes by observing each thread.
 *
 * Pending blocked time goes to the next wait that an observation catches the thread in. A wait is
 * written at once as an open sample, which needs nothing more while the thread's CPU clock stands
 * still.
 *
 * Waiting for a CPU has a stack only where that is known: after a wait that was caught (account.h),
 * and where the handler finds it (pure/preemption.h). The rest is written with no stack.
 *
 * Context: the sampler; the thread is tracked.
 */
#ifndef PP_PRELOAD_SAMPLER_WALL_WALL_H
#define PP_PRELOAD_SAMPLER_WALL_WALL_H

#include "preload/signal_safe/state/thread.h"

/* Returns when the thread is next due. */
uint64_t pp_wall_observe(struct pp_thread *thread);

/* The least time between two observations of a thread. */
uint64_t pp_wall_interval_ns(void);

/* Whether it has an open sample. */
bool pp_wall_is_waiting(struct pp_thread *thread);

/* Write its time up to `end_ns`, and leave none of its samples open. */
void pp_wall_flush(struct pp_thread *thread, uint64_t end_ns);

/* Stop accounting for it, and close its descriptors. */
void pp_wall_forget(struct pp_thread *thread);

#endif
