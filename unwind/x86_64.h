/* What unwinding knows about x86-64. */
#ifndef PP_UNWIND_X86_64_H
#define PP_UNWIND_X86_64_H

#include <stdint.h>
#include <ucontext.h>

/* DWARF register numbers. */
enum { PP_REG_FP = 6, PP_REG_SP = 7, PP_REG_PC = 16, PP_REG_COUNT };

struct pp_regs {
	uint64_t value[PP_REG_COUNT];
	uint32_t known; /* a bit for each register */
};

/* The registers of a thread that a signal interrupted. */
void pp_regs_from_context(struct pp_regs *regs, const ucontext_t *context);

/* All that the kernel publishes of a blocked thread. */
void pp_regs_from_wait(struct pp_regs *regs, uint64_t sp, uint64_t pc);

#endif
