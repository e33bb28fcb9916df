#include "unwind/aarch64/dry_run.h"

void pp_dry_run_begin(struct pp_dry_run *run, struct pp_memory *memory, const struct pp_regs *regs)
{
	run->memory = memory;
	run->regs = *regs;
}

void pp_dry_run_retry(struct pp_dry_run *run, const struct pp_regs *regs)
{
	run->regs = *regs;
}

bool pp_dry_run_step(struct pp_dry_run *run __attribute__((unused)),
		     struct pp_instruction *instruction_ret __attribute__((unused)))
{
	return false;
}

bool pp_dry_run_load(const struct pp_dry_run *run, uint64_t avma, uint64_t *word_ret)
{
	return pp_memory_stack_word(run->memory, avma, word_ret);
}
