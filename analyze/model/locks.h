/*
 * The locks that a profile's threads waited for. analyze/passes/locks.h fills this in for a
 * recording in wall mode. Times and indexes are the profile's.
 */
#ifndef PP_ANALYZE_MODEL_LOCKS_H
#define PP_ANALYZE_MODEL_LOCKS_H

#include "analyze/model/image.h"

/* Of two kinds that one stack has, the earlier is meant: it is built on the later. */
enum pp_lock_kind {
	PP_LOCK_GIL,
	PP_LOCK_MONITOR,
	PP_LOCK_RUNTIME,
	PP_LOCK_ALLOCATOR,
	PP_LOCK_STREAM,
	PP_LOCK_RWLOCK,
	PP_LOCK_MUTEX,
	PP_LOCK_ONCE,
	PP_LOCK_LIBC,
	PP_LOCK_OTHER,
	PP_LOCK_JOIN, /* no lock, and no contention; but a join can be part of a deadlock */
};

/* "mutex", "read-write lock" and so on. */
const char *pp_lock_kind_name(enum pp_lock_kind kind);

/* One lock, or if it has no address, all of its kind that one function waited for. */
struct pp_contended_lock {
	const struct pp_image *image; /* the first that waited for it */
	uint32_t process;
	uint32_t site;	  /* the program's function that first waited for it, or PP_NONE */
	uint64_t avma;	  /* or 0 */
	uint64_t seen_ns; /* when that was */
	enum pp_lock_kind kind;
	bool is_shared;	  /* between processes */
	const char *name; /* private: see analyze/locks/lock_names.h */
};

enum pp_holding {
	PP_HELD_BY_UNKNOWN,
	PP_HELD_BY_THREAD,
	PP_HELD_BY_READERS,
	PP_HELD_BY_ENDED, /* a thread that has ended, or that a fork has left behind */
};

/* One blocked sample. A wait has several if the lock changed hands, or a new file began. */
struct pp_waiting {
	uint64_t start_ns, end_ns;
	uint64_t since_ns; /* from when it has been waiting for this holder, earlier samples too */
	uint32_t lock, thread;
	uint32_t sample; /* good only until the filters have been applied */
	uint32_t caller; /* the frame of the program's own that asked for the lock, or PP_NONE */
	uint32_t holder; /* a thread; PP_NONE if that is unknown, or was not recorded */
	uint32_t holder_tid;
	uint8_t holding;   /* enum pp_holding */
	bool is_first;	   /* the first sample of its wait */
	bool is_stuck;	   /* it has no timeout, and went on when the recording ended */
	bool is_confirmed; /* a snapshot saw it unchanged, after it had seen all other threads */
	bool is_left_out;  /* by the filters */
};

/* A sample whose thread was seen to hold a lock. */
struct pp_hold {
	uint64_t avma;
	uint32_t sample;
};

/* A stretch of one wait, and what the holder was doing then. A wait's charges add up to it. */
struct pp_charge {
	struct pp_sample sample; /* the holder's, with the time and weight of that stretch */
	uint32_t waiting;
	bool has_holder; /* otherwise the thread is the waiter */
	bool has_stack;	 /* otherwise the stack is a label that says why, and the lock */
};

struct pp_deadlock {
	/*
	 * uint32_t: waits, of which each is for the thread of the next, and the last for the first.
	 * If the holder has ended, there is one.
	 */
	GArray *cycle;
	uint32_t bystanders; /* further threads that wait for those, directly or not */
	uint64_t since_ns;
};

struct pp_locks {
	GArray *locks;	   /* struct pp_contended_lock */
	GArray *waits;	   /* struct pp_waiting, by `end_ns` */
	GArray *holds;	   /* struct pp_hold, in time order; until the filters are applied */
	GArray *charges;   /* struct pp_charge, if the holders were asked for */
	GArray *deadlocks; /* struct pp_deadlock */
	/* Waits that could be for a lock or be idle, in code with no symbols to tell. */
	uint64_t doubtful_ns;
};

struct pp_locks *pp_locks_create(void);
void pp_locks_destroy(struct pp_locks *locks);

static inline struct pp_contended_lock *pp_locks_lock(const struct pp_locks *locks, size_t index)
{
	return &g_array_index(locks->locks, struct pp_contended_lock, index);
}

static inline struct pp_waiting *pp_locks_wait(const struct pp_locks *locks, size_t index)
{
	return &g_array_index(locks->waits, struct pp_waiting, index);
}

static inline struct pp_waiting *pp_deadlock_wait(const struct pp_locks *locks,
						  const struct pp_deadlock *deadlock, size_t index)
{
	return pp_locks_wait(locks, g_array_index(deadlock->cycle, uint32_t, index));
}

/* Whether the wait counts as contention, after the filters. */
static inline bool pp_waiting_counts(const struct pp_locks *locks, const struct pp_waiting *wait)
{
	return !wait->is_left_out && pp_locks_lock(locks, wait->lock)->kind != PP_LOCK_JOIN;
}

#endif
