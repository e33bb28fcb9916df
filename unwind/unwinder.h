/*
 * Stack unwinding: a thread's registers and views of its process in, addresses out.
 *
 * Context: everything here is async-signal-safe, allocates nothing, takes no lock, uses no
 *          thread-local storage, under 4 KB of stack, and leaves errno alone.
 * Input:   registers and stack contents may be garbage. No frame is ever guessed: in doubt the
 *          walk stops and says why.
 */
#ifndef PP_UNWIND_UNWINDER_H
#define PP_UNWIND_UNWINDER_H

#include "format/stream/stream.h"
#include "unwind/arch.h"
#include "unwind/lookup/address_space.h"
#include "unwind/memory/jit_ranges.h"
#include "unwind/memory/target.h"
#include "unwind/step/walker.h"

/*
 * All that is known about the code of one process, in about 100 KB. Any number of threads may walk
 * with it at once. All zeros is a new one, and there is nothing to release. It is aligned to a
 * cache line, which malloc does not promise.
 */
struct pp_unwinder {
	struct pp_jit_ranges jit;		  /* the owner registers JIT code here */
	pp_runtime_step_fn *_Atomic runtime_step; /* the owner may set it at any time */
	struct pp_unwind_caches caches;		  /* private */
};

/*
 * One thread's latest stack, and what the next walk needs to reuse its outer part. It takes
 * pp_walk_size() bytes, of which only a part in proportion to the depth is touched. A new one,
 * or one that passes to another thread or unwinder, needs this structure zeroed and no more.
 */
struct pp_walk {
	const uint64_t *frames; /* outermost first; each inside an instruction */
	uint32_t depth;		/* from 1 to PP_UNWIND_MAX_FRAMES */
	uint32_t shared; /* this many outermost frames are known to equal the previous walk's */
	enum pp_stop stop;
	bool by_frame_pointer; /* some step was made without an unwind table */
};

size_t pp_walk_size(void);

/* The stack pointer in the frame at `index`. */
uint64_t pp_walk_sp(const struct pp_walk *walk, uint32_t index);

/* Its frame pointer. That is of use only if the step out of the frame depended on it. */
uint64_t pp_walk_fp(const struct pp_walk *walk, uint32_t index);

/*
 * Walk from `regs` and leave the result in `walk`, which no other thread may be using. Every
 * `target` that is given to one unwinder must describe the same process.
 *
 * If `regs` lack the frame pointer and a rule needs it, it is taken from a frame that saved it or
 * else searched for, and accepted only with proof. So is the caller of a leaf, if they lack the
 * link register.
 */
void pp_unwind(struct pp_unwinder *unwinder, const struct pp_target *target,
	       const struct pp_regs *regs, struct pp_walk *walk);

/*
 * Optional, as early as possible before pp_unwind: start to fetch what it will touch first.
 * `stack_top_bytes` is where the caller has the bytes at sp. Any pointer will do: none is read.
 */
void pp_unwind_prefetch(const struct pp_unwinder *unwinder, const struct pp_walk *walk, uint64_t pc,
			const void *stack_top_bytes);

/*
 * Optional, from any thread: take the page faults and make the slow searches that the first walks
 * through the permanent object at `avma` would. Up to a few milliseconds.
 */
void pp_unwind_prepare(struct pp_unwinder *unwinder, const struct pp_target *target, uint64_t avma);

#endif
