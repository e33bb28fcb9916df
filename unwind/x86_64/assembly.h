/*
 * musl has no unwind tables, and these pieces of its assembly cannot be understood by emulating
 * them. They are known by their bytes. Async-signal-safe; code and stack may be garbage.
 */
#ifndef PP_UNWIND_X86_64_ASSEMBLY_H
#define PP_UNWIND_X86_64_ASSEMBLY_H

#include "unwind/memory/code_reader.h"
#include "unwind/x86_64/regs.h"

/* Is `avma` in _start, in the loader's _dlstart, or in the new thread's part of __clone? */
bool pp_assembly_is_root(const struct pp_code_reader *code, uint64_t avma);

/* Only a table that leaves the return address in a link register is ever doubted. */
static inline bool pp_assembly_belies_table(const struct pp_code_reader *code
					    __attribute__((unused)),
					    uint64_t pc __attribute__((unused)))
{
	return false;
}

/* Is `pc` where no rule can give the caller: in the signal trampoline, or in vfork? */
bool pp_assembly_needs_step(const struct pp_code_reader *code, uint64_t pc);

/* Turn the registers at such a pc into the caller's. */
bool pp_assembly_step(const struct pp_code_reader *code, struct pp_regs *regs,
		      bool *is_signal_frame_ret);

#endif
