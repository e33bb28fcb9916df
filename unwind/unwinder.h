/*
 * Stack unwinding: registers and stack bytes in, addresses out.
 *
 * Context: everything here is async-signal-safe, allocates nothing, takes no lock, uses no
 *          thread-local storage, under 4 KB of stack, and leaves errno alone.
 * Input:   registers and stack contents may be garbage. No frame is ever guessed: in doubt the
 *          walk stops and says why.
 */
#ifndef PP_UNWIND_UNWINDER_H
#define PP_UNWIND_UNWINDER_H

#include "format/stream/stream.h"
#include "unwind/x86_64/regs.h"

enum { PP_UNWIND_MAX_FRAMES = 4096 };

enum pp_unwind_method { PP_UNWIND_AUTO, PP_UNWIND_DWARF, PP_UNWIND_FP };

/* Borrowed view of live or copied memory. All `size` bytes are readable. */
struct pp_view {
	const unsigned char *bytes;
	uint64_t base_avma; /* where bytes[0] sits in the profiled process */
	size_t size;
};

/* A loaded ELF object. Its headers, tables and code are read in place. */
struct pp_object {
	uint64_t start_avma, end_avma; /* the ELF header is at the start */
	uint64_t eh_frame_hdr_avma;    /* 0 if it has none */
	/* Any other is asked about before each read, since libc unloads some without a word. */
	bool is_permanent;
};

/* How a walk learns about the process. */
struct pp_target {
	/* Asked at least once in each generation about every object that a walk passes through. */
	bool (*find_object)(void *context, uint64_t avma, struct pp_object *object_ret);
	/*
	 * A view that holds the 8 bytes at `avma`, or false if they cannot be read. It is valid
	 * until the next call. Costs up to a system call.
	 */
	bool (*view)(void *context, uint64_t avma, struct pp_view *view_ret);
	void *context;
	struct pp_view stack; /* tried before `view`; may be empty */
	/*
	 * Rises whenever an object is unloaded: rules and frames remembered under another value are
	 * not used. 0 while an unload is under way: then nothing is remembered or reused.
	 */
	uint32_t generation;
	enum pp_unwind_method method;
};

/*
 * One thread's latest stack, and what the next walk needs to reuse its outer part. It takes
 * pp_walk_size() bytes, of which only a part in proportion to the depth is touched. A new one,
 * or one that passes to another thread, needs this structure zeroed and no more.
 */
struct pp_walk {
	const uint64_t *frames; /* outermost first; each inside an instruction */
	uint32_t depth;
	uint32_t shared; /* this many outermost frames are known to equal the previous walk's */
	enum pp_stop stop;
	bool by_frame_pointer;
};

size_t pp_walk_size(void);

/* The stack pointer in the frame at `index`. */
uint64_t pp_walk_sp(const struct pp_walk *walk, uint32_t index);

/*
 * Walk from `regs` and leave the result in `walk`; the depth is at least 1. Rules are cached
 * for the whole process, and any number of threads may walk at once, each with its own `walk`.
 *
 * With pp_regs_from_wait, a frame pointer that a rule needs is taken from a frame that saved it
 * or else searched for, and accepted only with proof.
 */
void pp_unwind(const struct pp_target *target, const struct pp_regs *regs, struct pp_walk *walk);

/* Optional, as early as possible before pp_unwind: start to fetch what it will touch first. */
void pp_unwind_prefetch(const struct pp_walk *walk, uint64_t pc, uint64_t sp);

/*
 * Optional, from any thread: take the page faults and the slow searches
 * that the first walks through the permanent object at `avma` would. Up to a few milliseconds.
 */
void pp_unwind_prepare(const struct pp_target *target, uint64_t avma);

#endif
