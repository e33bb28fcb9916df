/*
 * Finding the return address of interrupted code that keeps frame pointers, at an instruction where
 * it has no frame of its own. Code that drops or adds arguments on the stack carries its return
 * address through registers, so no rule says where that is. The code ahead is run on the thread's
 * true registers instead, until it returns, jumps away or builds a frame.
 *
 * Async-signal-safe, with about 2 KB of stack. Code, registers and stack may be garbage.
 */
#ifndef PP_UNWIND_X86_64_RETURN_TRACE_H
#define PP_UNWIND_X86_64_RETURN_TRACE_H

#include "unwind/memory/code_reader.h"
#include "unwind/model/traced_return.h"
#include "unwind/x86_64/regs.h"

/* With `passes_prologue` it goes on to a return, for a routine that builds its caller's frame. */
struct pp_traced_return pp_trace_return(const struct pp_code_reader *code,
					const struct pp_regs *regs, bool passes_prologue);

/* Is `pc` so early in the function at `start_avma` that sp is still as its caller left it? */
bool pp_is_before_prologue(const struct pp_code_reader *code, uint64_t start_avma, uint64_t pc);

#endif
