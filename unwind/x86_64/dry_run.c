#include "unwind/x86_64/dry_run.h"

#include "unwind/x86_64/decode.h"

static struct pp_dry_value get(const struct pp_dry_run *run, unsigned reg)
{
	struct pp_dry_value found = { 0 };

	found.is_known = pp_regs_get(&run->regs, reg, &found.value);
	return found;
}

static void set(struct pp_dry_run *run, unsigned reg, struct pp_dry_value value)
{
	if (reg == PP_REG_COUNT)
		return;
	if (value.is_known)
		pp_regs_set(&run->regs, reg, value.value);
	else
		run->regs.known &= ~(1u << reg);
}

bool pp_dry_run_load(const struct pp_dry_run *run, uint64_t avma, uint64_t *word_ret)
{
	return pp_dry_word(&run->state, avma, word_ret);
}

static struct pp_dry_value load(const struct pp_dry_run *run, struct pp_dry_value address)
{
	return pp_dry_load(&run->state, run->regs.value[PP_REG_SP], address);
}

static bool store(struct pp_dry_run *run, struct pp_dry_value address, struct pp_dry_value value)
{
	return pp_dry_store(&run->state, run->regs.value[PP_REG_SP], address, value);
}

static void pop(struct pp_dry_run *run, unsigned reg)
{
	struct pp_dry_value value = load(run, get(run, PP_REG_SP));

	set(run, PP_REG_SP, pp_dry_plus(get(run, PP_REG_SP), 8));
	set(run, reg, value);
}

static bool execute(struct pp_dry_run *run, const struct pp_instruction *instruction)
{
	struct pp_dry_value own = get(run, instruction->reg);
	struct pp_dry_value address = pp_dry_plus(get(run, instruction->base), instruction->amount);
	uint64_t *pc = &run->regs.value[PP_REG_PC];

	switch (instruction->effect) {
	case PP_DOES_PUSH:
		own = instruction->base == PP_REG_COUNT ? own : load(run, address);
		set(run, PP_REG_SP, pp_dry_plus(get(run, PP_REG_SP), -8));
		return store(run, get(run, PP_REG_SP), own);
	case PP_DOES_STORE:
		return store(run, address, own);
	case PP_DOES_POP:
		pop(run, instruction->reg);
		break;
	case PP_DOES_LEAVE:
		set(run, PP_REG_SP, get(run, PP_REG_FP));
		pop(run, PP_REG_FP);
		break;
	case PP_DOES_SET:
		set(run, instruction->reg, address);
		break;
	case PP_DOES_LOAD:
		set(run, instruction->reg, load(run, address));
		break;
	case PP_DOES_MASK:
		own.value &= (int64_t)instruction->amount;
		set(run, instruction->reg, own);
		break;
	case PP_DOES_CLOBBER:
		set(run, instruction->reg, (struct pp_dry_value){ 0 });
		break;
	case PP_DOES_BRANCH:
		*pc = pp_dry_takes_branch(&run->state, *pc) ? instruction->destination_avma : *pc;
		break;
	case PP_DOES_JUMP:
		if (instruction->destination == PP_DESTINATION_DIRECT)
			*pc = instruction->destination_avma;
		break;
	default:
		break;
	}
	return instruction->effect != PP_DOES_TRAP;
}

bool pp_dry_run_step(struct pp_dry_run *run, struct pp_instruction *instruction_ret)
{
	const struct pp_code_reader code = { .memory = run->state.memory };

	if (!pp_code_decode_fully(&code, run->regs.value[PP_REG_PC], instruction_ret))
		return false;
	run->regs.value[PP_REG_PC] += instruction_ret->length;
	return execute(run, instruction_ret);
}

void pp_dry_run_retry(struct pp_dry_run *run, const struct pp_regs *regs)
{
	run->regs = *regs;
	run->state.store_count = 0;
}

void pp_dry_run_begin(struct pp_dry_run *run, struct pp_memory *memory, const struct pp_regs *regs)
{
	pp_dry_begin(&run->state, memory);
	pp_dry_run_retry(run, regs);
}
