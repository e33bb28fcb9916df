/*
 * A blocked thread's wait for a lock, as a sampler keeps it: begun when the stack is taken, then
 * followed, since the lock may change hands while the thread sleeps on.
 *
 * Context: async-signal-safe if the callbacks are.
 */
#ifndef PP_LOCKS_WAIT_H
#define PP_LOCKS_WAIT_H

#include "format/stream/lock_frames.h"
#include "format/wall/blocked_call.h"
#include "unwind/memory/target.h"

struct pp_lock_process {
	/* Only its `view` is used, which must give the bytes as they are now. */
	const struct pp_target *target;
	/*
	 * Given an id in the process's own pid namespace: the id under which the recording has that
	 * thread, or 0 unless it is a live thread of this process.
	 */
	uint32_t (*find_thread)(void *context, uint32_t tid);
	void *context;
};

/* All zeros is a wait for no lock. */
struct pp_lock_wait {
	struct pp_lock_place lock;
	struct pp_lock_holder holder;
};

struct pp_lock_wait pp_lock_wait_begin(const struct pp_lock_process *process,
				       const struct pp_blocked_call *call);

/* Whether its kind of lock names an owner. */
static inline bool pp_lock_wait_has_owner(const struct pp_lock_wait *wait)
{
	return wait->lock.shape > PP_SHAPE_CONTENDED_WORD;
}

/* Read the holder again. If that is another, returns true: the wait then needs a new sample. */
bool pp_lock_wait_follow(const struct pp_lock_process *process, struct pp_lock_wait *wait);

enum { PP_LOCK_WAIT_FRAMES = 2 };

/* The frames that go last in the wait's stack. Returns how many there are. */
unsigned pp_lock_wait_frames(const struct pp_lock_wait *wait, uint64_t *frames_ret);

#endif
