/* What unwinding knows about x86-64. */
#ifndef PP_UNWIND_X86_64_REGS_H
#define PP_UNWIND_X86_64_REGS_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* DWARF register numbers. */
enum { PP_REG_RESULT = 0, PP_REG_FP = 6, PP_REG_SP = 7, PP_REG_PC = 16, PP_REG_COUNT };

/* The registers that a call leaves as they were: rbx, rbp and r12 to r15. */
enum { PP_REGS_PRESERVED = 1 << 3 | 1 << PP_REG_FP | 0xf << 12 };

struct pp_regs {
	uint64_t value[PP_REG_COUNT];
	uint32_t known; /* a bit for each register */
};

/* False if there is no such register, or its value is unknown. */
static inline bool pp_regs_get(const struct pp_regs *regs, uint64_t reg, uint64_t *value_ret)
{
	if (reg >= PP_REG_COUNT || !(regs->known >> reg & 1))
		return false;
	*value_ret = regs->value[reg];
	return true;
}

/* The registers of a thread that a signal interrupted. */
void pp_regs_from_context(struct pp_regs *regs, const ucontext_t *context);

/* All that the kernel publishes of a blocked thread. */
void pp_regs_from_wait(struct pp_regs *regs, uint64_t sp, uint64_t pc);

#endif
