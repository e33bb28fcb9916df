/* The lock that a blocked thread of another process waits for, and its holder. */
#ifndef PP_OUTSIDE_SAMPLING_LOCK_WAITS_H
#define PP_OUTSIDE_SAMPLING_LOCK_WAITS_H

#include "outside/sampling/model.h"

/* Find its `lock_wait`, and add that to the sample, whose frames last until the next call. */
void pp_outside_lock_begin(struct pp_outside_thread *thread, const struct pp_blocked_call *call,
			   struct pp_stream_sample *sample);

/* For a thread that is still in that wait: whether its lock has changed hands. */
bool pp_outside_lock_follow(struct pp_outside_thread *thread);

/*
 * Before a snapshot, note each thread's wait. Those that the snapshot finds unchanged were all so
 * at one moment, which proves a deadlock.
 */
void pp_outside_locks_preview(struct pp_sampled_image *image);

#endif
