#include "unwind/x86_64/regs.h"

#include "unwind/hot.h"

PP_HOT void pp_regs_from_gregs(struct pp_regs *regs, const gregset_t saved)
{
	*regs = (struct pp_regs){
		.value = { saved[REG_RAX], saved[REG_RDX], saved[REG_RCX], saved[REG_RBX],
			   saved[REG_RSI], saved[REG_RDI], saved[REG_RBP], saved[REG_RSP],
			   saved[REG_R8], saved[REG_R9], saved[REG_R10], saved[REG_R11],
			   saved[REG_R12], saved[REG_R13], saved[REG_R14], saved[REG_R15],
			   saved[REG_RIP] },
		.known = PP_REGS_ALL,
	};
}

void pp_regs_from_wait(struct pp_regs *regs, uint64_t sp, uint64_t pc)
{
	*regs = (struct pp_regs){
		.value = { [PP_REG_SP] = sp, [PP_REG_PC] = pc },
		.known = 1u << PP_REG_SP | 1u << PP_REG_PC,
	};
}

void pp_regs_from_frame(struct pp_regs *regs, uint64_t frame_avma,
			uint64_t end_avma __attribute__((unused)), uint64_t caller_fp, uint64_t pc)
{
	pp_regs_from_wait(regs, frame_avma + sizeof(caller_fp), pc);
	pp_regs_set(regs, PP_REG_FP, caller_fp);
}

void pp_regs_add_arguments(struct pp_regs *regs, const uint64_t *arguments)
{
	enum { RDX = 1, RSI = 4, RDI = 5, R8 = 8, R9 = 9, R10 = 10 };
	static const uint8_t registers[] = { RDI, RSI, RDX, R10, R8, R9 };

	for (size_t i = 0; i < sizeof(registers); i++)
		pp_regs_set(regs, registers[i], arguments[i]);
}
