/*
 * The table of thread blocks, and the handing of a block from its thread to the sampler.
 * Async-signal-safe. Blocks are added and reused by blocking/thread_pool.h.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_THREAD_TABLE_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_THREAD_TABLE_H

#include "preload/signal_safe/state/thread.h"

struct pp_thread_table {
	_Atomic uint32_t count;	   /* of slots; a slot keeps its block */
	_Atomic uint32_t starting; /* blocks that are claimed but not yet LIVE */
	_Atomic uint32_t adopted;  /* blocks of adopted threads */
	/*
	 * A thread has left by the bare exit call, and the status that it gave. If it was the last,
	 * the sampler has to end the process in its place.
	 */
	_Atomic int bare_exit_status;
	_Atomic bool has_bare_exit;
	struct pp_thread *_Atomic slots[PP_MAX_THREADS];
};

extern struct pp_thread_table pp_threads;

/* Visits every block, whatever its `state`. */
#define PP_FOR_EACH_THREAD(thread)                                                                 \
	for (struct pp_thread * (thread) = pp_thread_from(0); (thread);                            \
	     (thread) = pp_thread_from((thread)->slot + 1))

static inline struct pp_thread *pp_thread_from(uint32_t slot)
{
	enum { AHEAD = 8 };
	uint32_t count = pp_threads.count;

	/* Each block is on a page of its own, and cold. */
	if (slot + AHEAD < count) {
		const struct pp_thread *later = pp_threads.slots[slot + AHEAD];

		__builtin_prefetch(later);
		__builtin_prefetch(&later->state);
		__builtin_prefetch(later->engines_part);
	}
	return slot < count ? pp_threads.slots[slot] : NULL;
}

/* Make a claimed thread LIVE. */
void pp_thread_publish(struct pp_thread *thread);

/* For the sampler: whether it may use the thread, which is then TRACKED. */
bool pp_thread_track(struct pp_thread *thread);

/* On a thread that begins to end. False if the sampler does not track it, and now never will. */
bool pp_thread_begin_ending(struct pp_thread *thread);

/* The living thread that has this id, or NULL. It looks at every block. */
struct pp_thread *pp_thread_find(uint32_t tid);

/* Whether the caller is the only thread of the host's that the library knows of. */
bool pp_thread_is_alone(void);

#endif
