#include "unwind/aarch64/assembly.h"

#include <signal.h>

#include "unwind/aarch64/frame.h"
#include "unwind/aarch64/lazy_binding.h"
#include "unwind/aarch64/patterns.h"

/* In the kernel's struct rt_sigframe, a siginfo and then a ucontext. */
enum {
	SAVED_REGS_OFFSET = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs),
	FIRST_RECORD_OFFSET = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.__reserved),
};

/* The magic number and size of the record of the vector registers, which always comes first. */
#define FPSIMD_RECORD_HEAD (UINT64_C(0x210) << 32 | 0x46508001)

enum { MAX_HANDLER_FRAME_BYTES = 16384 };

PP_RARE bool pp_assembly_is_root(const struct pp_code_reader *code, uint64_t avma)
{
	enum { ROOT_BYTES = 28 };

	for (uint64_t start = avma & ~UINT64_C(3); avma - start < ROOT_BYTES; start -= 4) {
		/* mov x29, #0; mov x30, #0; mov x0, sp; and it ends with a jump */
		if (PP_CODE_HAS(code, start, 0xd280001d, 0xd280001e, 0x910003e0))
			return true;
		/* ldp x1, x0, [sp], #16; blr x1; mov x8, #SYS_exit; svc */
		if (avma - start < 16 &&
		    PP_CODE_HAS(code, start, 0xa8c103e1, 0xd63f0020, 0xd2800ba8))
			return true;
	}
	return false;
}

bool pp_assembly_belies_table(const struct pp_code_reader *code, uint64_t pc)
{
	struct pp_rule rule;

	return pp_lazy_binding_rule(code, pc, &rule) ||
	       pp_code_matches(code, pc, PP_PATTERN_PROCESS_ENTRY) ||
	       pp_code_matches(code, pc, PP_PATTERN_CONTEXT_START) ||
	       pp_code_matches(code, pc - 8, PP_PATTERN_CLONE) ||
	       pp_code_matches(code, pc - 12, PP_PATTERN_CLONE);
}

PP_RARE bool pp_assembly_needs_step(const struct pp_code_reader *code, uint64_t pc)
{
	return pp_code_matches(code, pc, PP_PATTERN_SIGNAL_RETURN) ||
	       pp_code_matches(code, pc - 4, PP_PATTERN_SIGNAL_RETURN);
}

/*
 * The handler has returned, so sp points at the kernel's frame. If it was stepped over by its frame
 * record, sp is lower, and there may be the remains of an earlier signal's frame on the way. The
 * kernel has pointed fp at a copy of the interrupted fp and lr, which tells them apart.
 */
static bool is_signal_frame(struct pp_memory *memory, const struct pp_regs *regs, uint64_t avma,
			    const uint64_t *saved)
{
	uint64_t record[2];

	return avma == regs->value[PP_REG_SP] ||
	       (pp_regs_has(regs, PP_REG_FP) &&
		pp_memory_copy(memory, regs->value[PP_REG_FP], record, sizeof(record)) ==
			sizeof(record) &&
		record[0] == saved[PP_REG_FP] && record[1] == saved[PP_REG_LR]);
}

PP_RARE bool pp_assembly_step(const struct pp_code_reader *code, struct pp_regs *regs,
			      bool *is_signal_frame_ret)
{
	uint64_t sp = regs->value[PP_REG_SP], saved[PP_REG_COUNT], head;

	if (!pp_assembly_needs_step(code, regs->value[PP_REG_PC]))
		return false;
	*is_signal_frame_ret = true;
	for (uint64_t avma = (sp + PP_STACK_ALIGNMENT - 1) & -(uint64_t)PP_STACK_ALIGNMENT;
	     avma - sp < MAX_HANDLER_FRAME_BYTES &&
	     pp_memory_stack_word(code->memory, avma + FIRST_RECORD_OFFSET, &head);
	     avma += PP_STACK_ALIGNMENT) {
		if (head == FPSIMD_RECORD_HEAD &&
		    pp_memory_copy(code->memory, avma + SAVED_REGS_OFFSET, saved, sizeof(saved)) ==
			    sizeof(saved) &&
		    is_signal_frame(code->memory, regs, avma, saved)) {
			__builtin_memcpy(regs->value, saved, sizeof(saved));
			regs->known = PP_REGS_ALL;
			return true;
		}
	}
	return false;
}
