/*
 * A perf task-clock event that signals its thread. Context: the sampler, which owns the
 * descriptors.
 */
#ifndef PP_PRELOAD_SAMPLER_ENGINES_PERF_EVENT_H
#define PP_PRELOAD_SAMPLER_ENGINES_PERF_EVENT_H

#include "preload/signal_safe/state/thread.h"

/* 0, or a negative errno. */
long pp_perf_event_open(struct pp_thread *thread);

/* Does nothing to a thread that has none. */
void pp_perf_event_close(struct pp_thread *thread);

/*
 * A fixed period falls into step with a loop of a related length, and then keeps meeting the same
 * few places in it. So this draws another, within an eighth of the plan's, once a few dozen samples
 * have been taken.
 */
void pp_perf_event_vary(struct pp_thread *thread);

#endif
