#include "unwind/x86_64/dry_run.h"

#include "format/hash.h"
#include "unwind/x86_64/decode.h"

/* Memory further above sp is not taken to be stack, and is neither read nor tracked. */
enum { STACK_REACH_BYTES = 1 << 20 };

struct dry_value {
	uint64_t value;
	bool is_known;
};

static struct dry_value get(const struct pp_dry_run *run, unsigned reg)
{
	struct dry_value found = { 0 };

	found.is_known = pp_regs_get(&run->regs, reg, &found.value);
	return found;
}

static void set(struct pp_dry_run *run, unsigned reg, struct dry_value value)
{
	if (reg == PP_REG_COUNT)
		return;
	if (value.is_known)
		pp_regs_set(&run->regs, reg, value.value);
	else
		run->regs.known &= ~(1u << reg);
}

static struct dry_value plus(struct dry_value value, int64_t amount)
{
	return (struct dry_value){ value.value + amount, value.is_known };
}

/* An sp that has become unknown keeps its last value, which is near enough for this. */
static bool is_on_stack(const struct pp_dry_run *run, struct dry_value address)
{
	return address.is_known && address.value - run->regs.value[PP_REG_SP] < STACK_REACH_BYTES;
}

bool pp_dry_run_load(const struct pp_dry_run *run, uint64_t avma, uint64_t *word_ret)
{
	for (unsigned i = 0; i < run->store_count; i++) {
		if (run->stores[i].avma == avma) {
			*word_ret = run->stores[i].value;
			return run->stores[i].is_known;
		}
	}
	return pp_memory_stack_word(run->memory, avma, word_ret);
}

static struct dry_value load(const struct pp_dry_run *run, struct dry_value address)
{
	struct dry_value found = { 0 };

	found.is_known =
		is_on_stack(run, address) && pp_dry_run_load(run, address.value, &found.value);
	return found;
}

/* False if there is no room. A store that sp has since risen above gives up its place. */
static bool store(struct pp_dry_run *run, struct dry_value address, struct dry_value value)
{
	unsigned place = run->store_count;

	if (!is_on_stack(run, address))
		return true;
	for (unsigned i = 0; i < run->store_count; i++) {
		if (run->stores[i].avma == address.value) {
			place = i;
			break;
		}
		if (run->stores[i].avma < run->regs.value[PP_REG_SP])
			place = i;
	}
	if (place == PP_DRY_RUN_STORES)
		return false;
	run->store_count += place == run->store_count;
	run->stores[place] = (struct pp_dry_store){ address.value, value.is_known, value.value };
	return true;
}

static void pop(struct pp_dry_run *run, unsigned reg)
{
	struct dry_value value = load(run, get(run, PP_REG_SP));

	set(run, PP_REG_SP, plus(get(run, PP_REG_SP), 8));
	set(run, reg, value);
}

static bool takes_branch(struct pp_dry_run *run, uint64_t avma)
{
	unsigned bit = (avma * PP_GOLDEN_RATIO >> 32) % (8 * sizeof(run->branch_turns));

	run->branch_turns[bit / 8] ^= 1 << bit % 8;
	return !(run->branch_turns[bit / 8] >> bit % 8 & 1);
}

static bool execute(struct pp_dry_run *run, const struct pp_instruction *instruction)
{
	struct dry_value own = get(run, instruction->reg);
	struct dry_value address = plus(get(run, instruction->base), instruction->amount);
	uint64_t *pc = &run->regs.value[PP_REG_PC];

	switch (instruction->effect) {
	case PP_DOES_PUSH:
		own = instruction->base == PP_REG_COUNT ? own : load(run, address);
		set(run, PP_REG_SP, plus(get(run, PP_REG_SP), -8));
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
		set(run, instruction->reg, (struct dry_value){ 0 });
		break;
	case PP_DOES_BRANCH:
		*pc = takes_branch(run, *pc) ? instruction->destination_avma : *pc;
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
	const struct pp_code_reader code = { .memory = run->memory };

	if (!pp_code_decode_fully(&code, run->regs.value[PP_REG_PC], instruction_ret))
		return false;
	run->regs.value[PP_REG_PC] += instruction_ret->length;
	return execute(run, instruction_ret);
}

void pp_dry_run_retry(struct pp_dry_run *run, const struct pp_regs *regs)
{
	run->regs = *regs;
	run->store_count = 0;
}

void pp_dry_run_begin(struct pp_dry_run *run, struct pp_memory *memory, const struct pp_regs *regs)
{
	run->memory = memory;
	__builtin_memset(run->branch_turns, 0, sizeof(run->branch_turns));
	pp_dry_run_retry(run, regs);
}
