/*
 * What the library keeps for each of the host's threads, and the table of them.
 *
 * A thread's block holds, above a guard page: its alternate stack, struct pp_thread, two walks, its
 * latest stack and its samples. Blocks are reused and never unmapped, so a stale pointer is safe
 * to read.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_THREAD_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_THREAD_H

#include <signal.h>

#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/task_stack.h"
#include "unwind/unwind.h"

enum {
	PP_MAX_THREADS = 1 << 16,
	PP_ALTSTACK_SIZE = 256 << 10,
	PP_SAMPLES_SIZE = 256 << 10,
	PP_THREAD_NAME_SIZE = 16,
};

/* Bits of pp_thread.state. */
enum {
	PP_THREAD_LIVE = 1,
	PP_THREAD_TRACKED = 2, /* the sampler uses the block, and will be the one to release it */
	PP_THREAD_ENDING = 4,
	PP_THREAD_ENDED = 8,	   /* the thread no longer touches the block */
	PP_THREAD_SUPERSEDED = 16, /* adopted, but the thread then came with a block of its own */
};

/* Time off the CPU: see wall.c. */
struct pp_wall {
	uint64_t since_ns, cpu_since_ns, delay_since_ns; /* where the accounts begin */
	uint64_t look_ns, cpu_ns, delay_ns;		 /* at the latest look */
	uint64_t steady_ns; /* since when it has been in one wait, or in none */
	uint64_t given_blocked_ns, given_runnable_ns;
	uint64_t wait_since_ns, wait_weight_ns; /* of the open sample, when it was written */
	int syscall_fd, schedstat_fd;
	bool is_started, is_waiting, was_running, has_walked;
};

/* The sampler's alone. */
struct pp_watch {
	struct pp_stream_sample latest; /* its frames are in the block */
	uint64_t named_ns, sampled_ns;	/* when its name was last read, and it was last sampled */
	uint64_t weight_ns;		/* of its own samples so far */
	uint64_t polled_cpu_ns; /* of a thread with no timer: how much has been accounted for */
	/* The weight at which its engine is next chosen, and the scheduler's figures last time. */
	uint64_t judge_at_ns, judged_cpu_ns, judged_sleeps;
	uint64_t timer_gap_ns; /* the most CPU time between two samples of the timer, of late */
	uint64_t varied_at_ns; /* its weight when its perf event last got a period */
	uint32_t drained_size;
	bool is_latest_own; /* `latest` came from the handler */
	bool was_refused_perf, was_counted_unsampled, was_accounted;
	int perf_fd;
	/* A bit for each sink: it knows the thread, has its latest stack, has its open sample. */
	uint16_t known_in, latest_in, open_in;
	char name[PP_THREAD_NAME_SIZE];
	struct pp_wall wall;
};

struct pp_thread {
	/* What the handler touches comes first. */
	_Atomic uint32_t samples_size; /* see samples.c */
	_Atomic int timer_id;	       /* -1 for none */
	uint64_t stack_start_avma, stack_end_avma;
	uint64_t period_ns;
	_Atomic uint64_t perf_weight_ns; /* of a sample from its perf event */
	uint64_t accounted_cpu_ns;	 /* the reading of its CPU clock that weights add up to */
	uint64_t excess_ns;		 /* what they add up to beyond it, and will give back */
	uint64_t user_ns;		 /* its user time at the latest tick */
	uint64_t walk_ns, rest_until_ns, carried_ns; /* see plan_rest in handler.c */
	uint32_t shared_limit;	/* 0 if the handler's latest walk was not stored */
	_Atomic uint8_t source; /* enum pp_trigger */
	volatile uint8_t mark;	/* enum pp_mark; the thread sets it */
	bool is_adopted; /* found by the sampler: its thread-local storage is not to be trusted */
	bool needs_altstack;

	_Atomic int64_t *debt_ns; /* shared by the threads that run its routine: see sources.h */
	uint64_t advance_ns;	  /* what its first sample weighed beyond its own time */

	_Atomic uint32_t state;
	_Atomic uint32_t plan_number;	 /* that of the sampling plan that its timer follows */
	_Atomic bool is_signal_blocked;	 /* our signal is really blocked */
	_Atomic bool was_signal_blocked; /* since the sampler last looked, and its timer is gone */
	uint32_t tid, slot;
	uint64_t start_ns, end_ns, end_cpu_ns;
	char end_name[PP_THREAD_NAME_SIZE];
	stack_t host_altstack; /* what the host believes to be installed */
	void *(*routine)(void *);
	void *argument;
	size_t stack_size;
	bool inherits_block; /* its creator believed our signal to be blocked */
	unsigned exit_rounds;
	struct pp_thread *next_free;

	struct pp_watch watch;
	struct pp_task_stack tasks;
};

/* NULL on a thread that the library did not see start, or has seen end. */
extern __thread struct pp_thread *pp_self;

extern struct pp_thread *_Atomic pp_threads[PP_MAX_THREADS];
extern _Atomic uint32_t pp_thread_slots;

/* Visits every block, whatever its `state`. */
#define PP_FOR_EACH_THREAD(thread)                                                                 \
	for (struct pp_thread * (thread) = pp_thread_from(0); (thread);                            \
	     (thread) = pp_thread_from((thread)->slot + 1))

static inline struct pp_thread *pp_thread_from(uint32_t slot)
{
	enum { AHEAD = 8 };
	uint32_t count = pp_thread_slots;

	/* Each block is on a page of its own, and cold. */
	if (slot + AHEAD < count) {
		__builtin_prefetch(pp_threads[slot + AHEAD]);
		__builtin_prefetch(&pp_threads[slot + AHEAD]->state);
		__builtin_prefetch(&pp_threads[slot + AHEAD]->watch.perf_fd);
	}
	return slot < count ? pp_threads[slot] : NULL;
}

/* A zeroed thread, or NULL. The sampler gets NULL rather than wait. */
struct pp_thread *pp_thread_claim(void);
void pp_thread_release(struct pp_thread *thread);

/* Make a claimed thread LIVE. */
void pp_thread_publish(struct pp_thread *thread);

/* How many threads are claimed but not yet LIVE. */
uint32_t pp_threads_starting(void);

/* For the sampler: whether it may use the thread, which is then WATCHED. */
bool pp_thread_track(struct pp_thread *thread);

/* In a forked child: forget all threads but this one, and claim that again. May return NULL. */
struct pp_thread *pp_threads_after_fork(void);

/* The parts of a block. */
static inline void *pp_thread_altstack(struct pp_thread *thread)
{
	return (char *)((uintptr_t)thread & -(uintptr_t)PP_PAGE_SIZE) - PP_ALTSTACK_SIZE;
}

static inline struct pp_walk *pp_thread_walk(struct pp_thread *thread)
{
	return (struct pp_walk *)(thread + 1);
}

struct pp_walk *pp_thread_blocked_walk(struct pp_thread *thread);
uint64_t *pp_thread_latest_frames(struct pp_thread *thread);
uint64_t *pp_thread_own_frames(struct pp_thread *thread);
uint64_t *pp_thread_scratch_frames(struct pp_thread *thread);
unsigned char *pp_thread_samples(struct pp_thread *thread);

/* The id of a thread's CPU clock. */
static inline int pp_thread_clock(uint32_t tid)
{
	return (int)(~tid << 3 | 6);
}

#endif
