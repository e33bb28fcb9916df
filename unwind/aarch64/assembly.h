/*
 * Pieces of assembly that have no usable unwind table, and cannot be understood by emulating them.
 * They are known by their bytes. Async-signal-safe; code and stack may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_ASSEMBLY_H
#define PP_UNWIND_AARCH64_ASSEMBLY_H

#include "unwind/aarch64/regs.h"
#include "unwind/memory/code_reader.h"

/* Is `avma` in musl's _start or _dlstart, or in the new thread's part of its __clone? */
bool pp_assembly_is_root(const struct pp_code_reader *code, uint64_t avma);

/*
 * Is `pc` where glibc's tables say that lr has the return address and the CFA is sp, and that is
 * not so? It is at the first instruction of _start and of lazy binding, where a fiber ends, and
 * just after clone in the new thread.
 */
bool pp_assembly_belies_table(const struct pp_code_reader *code, uint64_t pc);

/*
 * Is `pc` where no rule can give the caller: in the signal trampoline? That of the vDSO has no
 * table, or before Linux 5.8 one that skips the interrupted function.
 */
bool pp_assembly_needs_step(const struct pp_code_reader *code, uint64_t pc);

/* Turn the registers at such a pc into the caller's. Their sp may be too low. */
bool pp_assembly_step(const struct pp_code_reader *code, struct pp_regs *regs,
		      bool *is_signal_frame_ret);

#endif
