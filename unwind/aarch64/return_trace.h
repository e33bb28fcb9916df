/*
 * Finding the return address of interrupted code that keeps frame pointers, at an instruction where
 * it has no frame of its own. Whether lr is current or stale shows only in the code ahead, so a dry
 * run follows that until it returns, jumps away, or builds or drops a frame.
 *
 * Async-signal-safe, with about 2 KB of stack. Code, registers and stack may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_RETURN_TRACE_H
#define PP_UNWIND_AARCH64_RETURN_TRACE_H

#include "unwind/aarch64/regs.h"
#include "unwind/memory/code_reader.h"
#include "unwind/model/traced_return.h"

/* With `passes_prologue` it goes on to a return, for a routine that builds its caller's frame. */
struct pp_traced_return pp_trace_return(const struct pp_code_reader *code,
					const struct pp_regs *regs, bool passes_prologue);

/* Is `pc` so early in the function at `start_avma` that sp is still as its caller left it? */
bool pp_is_before_prologue(const struct pp_code_reader *code, uint64_t start_avma, uint64_t pc);

#endif
