/* From the thread id in a lock to a thread of the profile, where that is beyond doubt. */
#ifndef PP_ANALYZE_LOCKS_HOLDER_THREADS_H
#define PP_ANALYZE_LOCKS_HOLDER_THREADS_H

#include "analyze/model/profile.h"
#include "format/stream/lock_frames.h"

/* A sampler looks at a waiter's lock at least this often. */
#define PP_STALE_HOLDER_NS UINT64_C(300000000)

typedef struct pp_holder_threads pp_holder_threads;

struct pp_holder_threads *pp_holder_threads_create(const struct pp_profile *profile);
void pp_holder_threads_destroy(struct pp_holder_threads *threads);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_holder_threads, pp_holder_threads_destroy)

/*
 * Set the holder of a wait that has its lock, thread and times. The id in a lock that processes
 * share may be of any pid namespace, so it is believed only if one recorded thread of that machine
 * has it, and that is not the waiter.
 */
void pp_holder_threads_resolve(const struct pp_holder_threads *threads,
			       struct pp_lock_holder holder, struct pp_waiting *wait);

#endif
