/*
 * Finding the return address of interrupted code that keeps frame pointers, at an instruction where
 * it has no frame of its own. Code that drops or adds arguments on the stack carries its return
 * address through registers, so no rule says where that is. The code ahead is run on the thread's
 * true registers instead, until it returns, jumps away or builds a frame.
 *
 * Async-signal-safe, with about 2 KB of stack. Code, registers and stack may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_RETURN_TRACE_H
#define PP_UNWIND_AARCH64_RETURN_TRACE_H

#include "unwind/aarch64/regs.h"
#include "unwind/memory/code_reader.h"

enum pp_trace_finding {
	PP_TRACED_NOTHING,
	PP_TRACED_OWN_FRAME, /* fp points at the code's own frame record */

	/* With the rest, fp is the caller's, and they say how the trace ended. */

	PP_TRACED_RETURN,
	PP_TRACED_PROLOGUE,
	PP_TRACED_JUMP, /* an indirect one, which may also be a `switch` */
};

struct pp_traced_return {
	enum pp_trace_finding finding;
	uint64_t address;   /* or 0 */
	uint64_t slot_avma; /* where it will lie, but for changes of sp by unknown amounts */
};

/* With `passes_prologue` it goes on to a return, for a routine that builds its caller's frame. */
struct pp_traced_return pp_trace_return(const struct pp_code_reader *code,
					const struct pp_regs *regs, bool passes_prologue);

/* Is `pc` so early in the function at `start_avma` that sp is still as its caller left it? */
bool pp_is_before_prologue(const struct pp_code_reader *code, uint64_t start_avma, uint64_t pc);

#endif
