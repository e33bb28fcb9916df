/*
 * Marks each sample with the contended locks that its thread holds. Most locks are held for less
 * than the time between two samples, so only a look at the very instant of the sample can tell
 * whether its stack is a holder's. The sampler keeps a few locks here that have had waiters lately.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_HELD_LOCKS_H
#define PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_HELD_LOCKS_H

#include "format/stream/lock_frames.h"
#include "unwind/memory/target.h"

enum { PP_WATCHED_LOCKS = 16 };

/*
 * On the sampler: a thread waits for this lock. If there is no room, it `may_displace` the one that
 * has gone longest with no waiter. Returns whether it is watched now, and was not before.
 */
bool pp_held_locks_watch(struct pp_lock_place lock, bool may_displace, uint64_t now_ns);

/* Whether any lock is being watched. Async-signal-safe, as is the next. */
bool pp_held_locks_are_watched(uint64_t now_ns);

/* A frame for each watched lock that the thread holds. Returns how many. */
unsigned pp_held_locks_find(struct pp_memory *memory, uint32_t tid, uint64_t now_ns,
			    uint64_t frames_ret[PP_WATCHED_LOCKS]);

#endif
