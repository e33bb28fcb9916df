/* The general registers of arm64, by their DWARF numbers. Async-signal-safe. */
#ifndef PP_UNWIND_AARCH64_REGS_H
#define PP_UNWIND_AARCH64_REGS_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* The ABI numbers them x0 to x30, sp and pc. A signal's context and ptrace have that order too. */
enum {
	PP_REG_RESULT = 0, /* x0: what a system call returns */
	PP_REG_IP0 = 16, /* this and the next are left to the code between a call and its callee */
	PP_REG_IP1 = 17,
	PP_REG_FP = 29,
	PP_REG_LR = 30, /* the link register, in which a call leaves its return address */
	PP_REG_SP = 31,
	PP_REG_PC = 32,
	PP_REG_COUNT,
	PP_REG_RETURN = PP_REG_LR, /* the column of an unwind table that has the return address */
	PP_REG_VG = 46,		   /* not a real one: the length of an SVE vector, in words */
};

/* Where V8's interpreter keeps its place: x19 and x20. */
enum { PP_V8_REG_BYTECODE_OFFSET = 19, PP_V8_REG_BYTECODE_ARRAY = 20 };

/* Ruby's JIT code keeps its context and frame in x20 and x19, and is given them in x0 and x1. */
enum { PP_RUBY_REG_EC = 20, PP_RUBY_REG_CFP = 19, PP_RUBY_ARG_EC = 0, PP_RUBY_ARG_CFP = 1 };

/* Sets of registers, as in `known`. The callee-saved ones are x19 to x29. */
#define PP_REGS_ALL ((UINT64_C(1) << PP_REG_COUNT) - 1)
#define PP_REGS_PRESERVED (UINT64_C(0x7ff) << 19)

/*
 * Those that a caller is taken to have too, where a table says nothing of them. glibc's rawmemchr
 * keeps its return address in x15 while it calls strlen, which it knows to leave that alone.
 */
#define PP_REGS_CARRIED (PP_REGS_PRESERVED | UINT64_C(1) << 15)

struct pp_regs {
	uint64_t value[PP_REG_COUNT];
	uint64_t known;		  /* a bit for each register */
	uint16_t vector_words;	  /* PP_REG_VG, or 0 if that is unknown */
	uint32_t bytes_to_caller; /* from sp, after pp_regs_from_frame; else 0 */
};

/* False if there is no such register, or its value is unknown. */
static inline bool pp_regs_has(const struct pp_regs *regs, uint64_t reg)
{
	return reg < PP_REG_COUNT && (regs->known >> reg & 1);
}

static inline bool pp_regs_get(const struct pp_regs *regs, uint64_t reg, uint64_t *value_ret)
{
	if (pp_regs_has(regs, reg))
		*value_ret = regs->value[reg];
	else if (reg == PP_REG_VG && regs->vector_words != 0)
		*value_ret = regs->vector_words;
	else
		return false;
	return true;
}

static inline void pp_regs_set(struct pp_regs *regs, unsigned reg, uint64_t value)
{
	regs->value[reg] = value;
	regs->known |= UINT64_C(1) << reg;
}

/* The registers of a thread that a signal interrupted. */
void pp_regs_from_context(struct pp_regs *regs, const ucontext_t *context);

/* The sp and pc of a blocked thread, from /proc/PID/task/TID/syscall. All others are unknown. */
void pp_regs_from_wait(struct pp_regs *regs, uint64_t sp, uint64_t pc);

/*
 * The registers with which a function at `pc` would be entered, had it been called in place of the
 * one whose frame record lies at `frame_avma` and holds `caller_fp`, and whose frame
 * ends at `end_avma`. sp is left pointing at the return address in the record, and the walk takes
 * it from there.
 */
void pp_regs_from_frame(struct pp_regs *regs, uint64_t frame_avma, uint64_t end_avma,
			uint64_t caller_fp, uint64_t pc);

/*
 * Add the registers that hold a system call's six `arguments`, which that file has too. x0 is left
 * out, since it also takes the result.
 */
void pp_regs_add_arguments(struct pp_regs *regs, const uint64_t *arguments);

#endif
