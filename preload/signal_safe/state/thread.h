/*
 * What the library keeps for each of the host's threads. Async-signal-safe.
 *
 * It lies in two mappings. Each thread has a block; only one that is sampled gets the buffers,
 * which are far larger. From low addresses to high:
 *
 *	block:    guard page | alternate stack | struct pp_thread
 *	buffers:  walk | sample buffer | frame arrays | walk
 *
 * Both are reused and never unmapped, so a stale pointer is safe to read.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_THREAD_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_THREAD_H

#include <signal.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/fault_guard.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/pure/preemption.h"
#include "preload/signal_safe/pure/weight.h"
#include "preload/signal_safe/state/task_stack.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/hot.h"
#include "unwind/unwinder.h"

enum {
	PP_MAX_THREADS = 1 << 16,
	/* Our alternate stack begins this far into its first page, by which it is known. */
	PP_ALTSTACK_OFFSET = 0x70,
	PP_SAMPLES_SIZE = 256 << 10,
	PP_THREAD_NAME_SIZE = 16, /* as the kernel keeps it */
	PP_WHOLE_NAME_SIZE = 128,
};

/*
 * Bits of pp_thread.state, which is 0 while the block is free or its thread is starting.
 *
 *	0 -> LIVE -> LIVE ENDING -> 0		the thread releases its own block
 *	       |          |
 *	       v          v
 *	   + TRACKED -> + ENDED -> 0		the sampler does, once it has written the rest
 */
enum {
	PP_THREAD_LIVE = 1,
	PP_THREAD_TRACKED = 2, /* the sampler uses the block, and will be the one to release it */
	PP_THREAD_ENDING = 4,  /* it must get no new timer */
	PP_THREAD_ENDED = 8,   /* the thread no longer touches the block */
	PP_THREAD_SUPERSEDED = 16, /* adopted, but the thread then came with a block of its own */
};

/* Written by capture.c alone, on the thread itself. */
struct pp_capture_state {
	uint64_t walk_ns; /* how long the latest walk took */
	uint64_t throttled_until_ns;
	_Atomic uint64_t
		carried_ns;    /* the weight of signals that got no walk, for the next that does */
	uint32_t shared_limit; /* the depth of the latest walk if it was stored as it was; else 0 */
	volatile bool is_busy;
	bool has_walked; /* else the walk in the buffers is that of an earlier thread, or torn */
	bool is_careful; /* a walk has faulted, so its stack is no longer read unchecked */
};

/* What the host believes of the thread's signals; see host_signals.h. */
struct pp_thread_signals {
	struct pp_host_mask mask;
	stack_t altstack;
	uint64_t wait_mask; /* that of the call such as ppoll that it is in, if `is_waiting` */
	volatile uint64_t interrupted_place; /* see pp_restart_keep_interrupted */
	volatile bool is_waiting;
	volatile bool is_in_interposed_wait; /* see host/signals/waits.h */
	volatile bool was_wait_cut;	     /* our signal alone has made a call fail with EINTR */
	/* The host has sent it our signal, which the kernel drops if a sample is pending. */
	_Atomic bool is_owed;
	bool was_paid_early; /* a sample's signal stood in for it, so the real one is a duplicate */
};

/*
 * A stack with annotations is built anew for each sample, and the one before is not kept. These
 * hashes of its outer parts tell what two deep ones share. Used by capture.c alone.
 */
enum { PP_DIGEST_FRAMES = 128 };

struct pp_stack_digest {
	uint32_t count; /* how many hold for the latest stack stored */
	uint64_t hashes[PP_STACK_MAX_FRAMES / PP_DIGEST_FRAMES];
};

/* How the thread was created. Used by host/threads/ alone. */
struct pp_thread_creation {
	void *(*routine)(void *);
	void *argument;
	size_t stack_size;
	bool inherits_signal_blocked; /* its creator believed our signal to be blocked */
	unsigned exit_rounds;	      /* of thread-specific destructors, so far */
};

/* The blocking function of libc's that the thread is in; see host/threads/noted_calls.h. */
struct pp_noted_call {
	_Atomic uint64_t
		frame_avma; /* a frame record that leads to its caller; 0 if there is none */
	uint64_t caller_fp, return_avma; /* what that record holds for as long as it is live */
	uint64_t end_avma;		 /* of that frame */
	uint64_t function_avma;
};

struct pp_thread {
	/* What the handler touches comes first. */
	_Atomic uint32_t samples_size;	/* see sample_buffer.c */
	_Atomic int timer_id;		/* -1 for none */
	unsigned char *_Atomic buffers; /* NULL until pp_thread_map_buffers */
	struct pp_fault_guard fault_guard;
	uint64_t stack_start_avma, stack_end_avma;
	uint64_t period_ns;		 /* that of the plan which it follows */
	_Atomic uint64_t perf_weight_ns; /* of a sample from its perf event */
	/*
	 * The handler's. The sampler writes it as it starts or stops the trigger, and as it
	 * detaches.
	 */
	struct pp_cpu_account account;
	struct pp_capture_state capture;
	_Atomic int
		perf_signal_fd;	 /* the si_fd of its perf event's signals; 0 if it never had one */
	_Atomic uint8_t trigger; /* enum pp_trigger */
	volatile uint8_t mark;	 /* enum pp_mark; the thread sets it */
	bool is_adopted; /* found by the sampler: its thread-local storage is not to be trusted */
	_Atomic bool is_asked_to_probe; /* see rights.h */
	_Atomic bool is_in_step;	/* with the kernel's tick; see engines/choice.h */
	bool needs_altstack;		/* adopted, and the handler has yet to install one */

	_Atomic int64_t *shortfall_ns; /* from pp_plan_shortfall_ns, or NULL */
	uint32_t drained_size;	       /* see sample_buffer.c */
	_Atomic uint32_t state;
	_Atomic uint32_t plan_number;
	_Atomic bool is_signal_blocked;	 /* really, and not just in the host's belief */
	_Atomic bool was_signal_blocked; /* since the sampler last looked; its timer is then gone */
	_Atomic bool has_heap_samples;	 /* the record queue may name it, so it needs the sampler */
	uint32_t tid, slot;
	uint64_t interpreter_hint; /* see struct pp_reader_thread */
	uint64_t start_ns, end_ns, end_cpu_ns;
	_Atomic uint64_t taken_system_ns; /* see pp_timer_take_system_ns */
	char end_name[PP_THREAD_NAME_SIZE];
	char whole_name[PP_WHOLE_NAME_SIZE]; /* see thread_name.h */
	_Atomic uint32_t whole_name_changes;
	struct pp_thread_signals host;
	uintptr_t pthread; /* its pthread_t; 0 if it was adopted */
	struct pp_thread_creation creation;
	struct pp_switch_history switches; /* see own_waits.h */
	struct pp_noted_call noted_call;
	struct pp_thread *next_free;
	_Atomic uint64_t
		v8_builtins_avma; /* the copy that its isolate runs; 0 if it has no isolate */

	/*
	 * Room for the structure that each of these folders of sampler/ keeps. It starts as zeros.
	 */
	uint64_t engines_part[20], record_part[28], wall_part[36];

	struct pp_task_stack tasks;
	struct pp_stack_digest digest;
};

/* Defines `type *name(thread)`, for a structure that lies in one of those parts. */
#define PP_DEFINE_THREAD_PART(type, name, part)                                                    \
	static inline typeof(type) *name(struct pp_thread *thread)                                 \
	{                                                                                          \
		_Static_assert(sizeof(type) <= sizeof(thread->part), "it fits");                   \
		return (void *)thread->part;                                                       \
	}

/* NULL on a thread that the library did not see start, or has seen end. Not for the sampler. */
extern __thread struct pp_thread *pp_self;

/* Whether it has started and has not begun to end, tracked or not. */
static inline bool pp_thread_is_live(const struct pp_thread *thread)
{
	return (thread->state & ~PP_THREAD_TRACKED) == PP_THREAD_LIVE;
}

/* Map a new block. Returns its thread, all zeros, or NULL. */
struct pp_thread *pp_thread_map(void);

/* Map its buffers, unless it has them. From any thread; false for want of memory. */
bool pp_thread_map_buffers(struct pp_thread *thread);

/* Where its two mappings lie. The second may be empty. */
struct pp_extent pp_thread_block_extent(const struct pp_thread *thread);
struct pp_extent pp_thread_buffers_extent(const struct pp_thread *thread);

/* Make all but `slot` and `buffers` as for a thread that starts now. */
void pp_thread_reset(struct pp_thread *thread);

/* Give back the pages of a free block, all but that of the structure. */
void pp_thread_trim(struct pp_thread *thread);

static inline stack_t pp_thread_altstack(struct pp_thread *thread)
{
	size_t size = PP_ALTSTACK_SIZE - PP_ALTSTACK_OFFSET;

	return (stack_t){ .ss_sp = (char *)thread - size, .ss_size = size };
}

/*
 * The thread whose alternate stack this is, or NULL if it is none of ours. Each signal's context
 * has the installed one, so a handler needs no thread-local storage, whose base the host may have
 * moved.
 */
static inline struct pp_thread *pp_thread_of_altstack(const stack_t *stack)
{
	return stack->ss_size == PP_ALTSTACK_SIZE - PP_ALTSTACK_OFFSET &&
			       (uintptr_t)stack->ss_sp % PP_LEAST_PAGE_BYTES == PP_ALTSTACK_OFFSET
		       ? (struct pp_thread *)((char *)stack->ss_sp + stack->ss_size)
		       : NULL;
}

/* Start to fetch what the handler touches. Any pointer will do. */
static inline void pp_thread_prefetch(const struct pp_thread *thread)
{
	pp_prefetch(thread, offsetof(struct pp_thread, creation));
}

/* The parts of the buffers. The arrays of frames have room for PP_STACK_MAX_FRAMES. */

/* The thread's own latest walk. */
static inline struct pp_walk *pp_thread_walk(struct pp_thread *thread)
{
	return (struct pp_walk *)atomic_load_explicit(&thread->buffers, memory_order_acquire);
}

unsigned char *pp_thread_samples(struct pp_thread *thread);

/* Where the thread puts together a stack that has annotations. */
uint64_t *pp_thread_scratch_frames(struct pp_thread *thread);

/* The sampler's: the stack last read from the buffer, and the one last written to the sinks. */
uint64_t *pp_thread_drained_frames(struct pp_thread *thread);
uint64_t *pp_thread_latest_frames(struct pp_thread *thread);

/* The sampler's latest walk of the thread while that was blocked. */
struct pp_walk *pp_thread_blocked_walk(struct pp_thread *thread);

#endif
