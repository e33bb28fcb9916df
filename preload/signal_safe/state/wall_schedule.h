/* In wall mode: when the sampler next observes each thread. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_WALL_SCHEDULE_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_WALL_SCHEDULE_H

#include "preload/signal_safe/state/thread.h"

/* By slot, and apart from the blocks, so that a round over idle threads touches little. */
extern _Atomic uint64_t pp_wall_due_ns[PP_MAX_THREADS];

/* This thread has begun, woken or ended. Does nothing outside wall mode. */
void pp_wall_observe_soon(const struct pp_thread *thread);

/* Make every thread due. */
void pp_wall_observe_all_soon(void);

#endif
