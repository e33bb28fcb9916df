/* The general registers of x86-64, by their DWARF numbers. Async-signal-safe. */
#ifndef PP_UNWIND_X86_64_REGS_H
#define PP_UNWIND_X86_64_REGS_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* The psABI numbers them rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, and then rip. */
enum {
	PP_REG_RESULT = 0, /* rax: what a system call returns */
	PP_REG_FP = 6,	   /* rbp */
	PP_REG_SP = 7,	   /* rsp */
	PP_REG_PC = 16,	   /* rip */
	PP_REG_COUNT,
	PP_REG_RETURN = PP_REG_PC, /* the column of an unwind table that has the return address */
};

/* Where V8's interpreter keeps its place: r9 and r12. */
enum { PP_V8_REG_BYTECODE_OFFSET = 9, PP_V8_REG_BYTECODE_ARRAY = 12 };

/* Ruby's JIT code keeps its context and frame in r12 and r13, and is given them in rdi and rsi. */
enum { PP_RUBY_REG_EC = 12, PP_RUBY_REG_CFP = 13, PP_RUBY_ARG_EC = 5, PP_RUBY_ARG_CFP = 4 };

/* The callee-saved registers: rbx, rbp and r12 to r15. */
enum { PP_REGS_PRESERVED = 1 << 3 | 1 << PP_REG_FP | 0xf << 12 };

/* All of them; and those that a caller is taken to have too, where a table says nothing. */
enum { PP_REGS_ALL = (1 << PP_REG_COUNT) - 1, PP_REGS_CARRIED = PP_REGS_PRESERVED };

struct pp_regs {
	uint64_t value[PP_REG_COUNT];
	uint32_t known; /* a bit for each register */
};

/* False if there is no such register, or its value is unknown. */
static inline bool pp_regs_has(const struct pp_regs *regs, uint64_t reg)
{
	return reg < PP_REG_COUNT && (regs->known >> reg & 1);
}

static inline bool pp_regs_get(const struct pp_regs *regs, uint64_t reg, uint64_t *value_ret)
{
	if (!pp_regs_has(regs, reg))
		return false;
	*value_ret = regs->value[reg];
	return true;
}

static inline void pp_regs_set(struct pp_regs *regs, unsigned reg, uint64_t value)
{
	regs->value[reg] = value;
	regs->known |= 1u << reg;
}

/* The registers of a thread that a signal interrupted. */
void pp_regs_from_gregs(struct pp_regs *regs, const gregset_t saved);

static inline void pp_regs_from_context(struct pp_regs *regs, const ucontext_t *context)
{
	pp_regs_from_gregs(regs, context->uc_mcontext.gregs);
}

/* The sp and pc of a blocked thread, from /proc/PID/task/TID/syscall. All others are unknown. */
void pp_regs_from_wait(struct pp_regs *regs, uint64_t sp, uint64_t pc);

/*
 * The registers with which a function at `pc` would be entered, had it been called in place of the
 * one whose frame record lies at `frame_avma` and holds `caller_fp`, and whose frame ends at
 * `end_avma`.
 */
void pp_regs_from_frame(struct pp_regs *regs, uint64_t frame_avma, uint64_t end_avma,
			uint64_t caller_fp, uint64_t pc);

/*
 * Add the registers that hold a system call's six `arguments`, which that file has too. vfork
 * keeps its return address in one of them.
 */
void pp_regs_add_arguments(struct pp_regs *regs, const uint64_t *arguments);

#endif
