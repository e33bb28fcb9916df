/*
 * The frames of Go code on arm64. A function has its return address at the bottom of its frame, and
 * its caller's fp in the word below, which its callees leave alone. A leaf may have no frame.
 *
 *	CFA    +------------------+
 *	       | locals           |
 *	sp --> | return address   |
 *	fp --> | the caller's fp  |
 *
 * Go's table says how far sp has moved at each instruction. It says neither whether those two are
 * saved nor when assembly has put sp elsewhere, so that is read from the code.
 * Async-signal-safe; table and code may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_GO_FRAME_H
#define PP_UNWIND_AARCH64_GO_FRAME_H

#include <signal.h>
#include <stddef.h>

#include "format/go/pclntab.h"
#include "unwind/aarch64/frame.h"

/* x28 has the running goroutine. morestack is given its caller's return address in x3. */
enum { PP_GO_REG_G = 28, PP_GO_REG_CALLERS_LINK = 3, PP_GO_REG_VFORK_RETURN = PP_REG_LR };

struct pp_go_frame {
	struct pp_rule rule; /* of kind PP_RULE_SP, as the table has it */
	bool has_left_stack; /* sp or lr may have been overwritten, which voids that rule */
	bool has_record;     /* fp points at the function's own frame record */
	bool may_wait;	     /* it is at a system call, with its return address in lr */
};

/* The frame at `svma`, which is inside a call unless `is_exact`. False if the table has none. */
bool pp_go_frame_read(const struct pp_go_table *table, const struct pp_go_function *function,
		      uint64_t svma, bool is_exact, struct pp_go_frame *frame_ret);

/* Where asmcgocall keeps two words, from its new sp: see step/go_step.c. */
static inline uint64_t pp_go_cgo_depth_offset(const struct pp_go_frame *frame
					      __attribute__((unused)))
{
	return 8;
}

static inline uint64_t pp_go_cgo_g_offset(const struct pp_go_frame *frame __attribute__((unused)))
{
	return 0;
}

/* Where a signal's frame has the interrupted registers, from the sp of its return trampoline. */
struct pp_signal_offsets {
	uint32_t pc, sp, fp;
};

static inline struct pp_signal_offsets pp_go_signal_offsets(void)
{
	const uint32_t start = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);

	return (struct pp_signal_offsets){ start + 8 * PP_REG_PC, start + 8 * PP_REG_SP,
					   start + 8 * PP_REG_FP };
}

#endif
