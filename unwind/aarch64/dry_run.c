#include "unwind/aarch64/dry_run.h"

#include "unwind/aarch64/decode.h"

static struct pp_dry_value get(const struct pp_dry_run *run, unsigned reg)
{
	bool is_known = pp_regs_has(&run->regs, reg);

	return (struct pp_dry_value){ is_known ? run->regs.value[reg] : 0, is_known };
}

static void set(struct pp_dry_run *run, unsigned reg, struct pp_dry_value value)
{
	if (reg == PP_REG_COUNT)
		return;
	if (value.is_known)
		pp_regs_set(&run->regs, reg, value.value);
	else
		run->regs.known &= ~(UINT64_C(1) << reg);
}

static void forget(struct pp_dry_run *run, unsigned reg)
{
	set(run, reg, (struct pp_dry_value){ 0 });
}

static struct pp_dry_value sum(struct pp_dry_value one, struct pp_dry_value other, int64_t factor)
{
	return (struct pp_dry_value){ one.value + other.value * factor,
				      one.is_known && other.is_known };
}

bool pp_dry_run_load(const struct pp_dry_run *run, uint64_t avma, uint64_t *word_ret)
{
	return pp_dry_word(&run->state, avma, word_ret);
}

static bool is_movk(uint32_t word)
{
	return (word & 0xff800000) == 0xf2800000;
}

/* Of `orr REG, xzr, #MASK` with a mask that does not repeat: a rotated run of ones. */
static uint64_t moved_mask(uint32_t word)
{
	uint64_t ones = UINT64_MAX >> (63 - (word >> 10 & 63));
	unsigned rotation = word >> 16 & 63;

	return ones >> rotation | ones << (-rotation & 63);
}

/* The decoder leaves these to us. HotSpot builds constants with two, and pushes with the third. */
static void clobber(struct pp_dry_run *run, const struct pp_instruction *at, uint32_t word)
{
	struct pp_dry_value value = get(run, at->reg);
	unsigned shift = 16 * (word >> 21 & 3);

	if (is_movk(word)) {
		value.value &= ~(UINT64_C(0xffff) << shift);
		value.value |= (uint64_t)(word >> 5 & 0xffff) << shift;
	} else if ((word & 0xffc003e0) == 0xb24003e0) {
		value = (struct pp_dry_value){ moved_mask(word), true };
	} else if ((word & 0xbfa00000) == 0x0c800000) { /* st1 {...}, [BASE], REGISTER */
		value = sum(value, get(run, word >> 16 & 31), 1);
	} else {
		value.is_known = false;
	}
	set(run, at->reg, value);
	forget(run, at->second_reg);
}

static void load(struct pp_dry_run *run, const struct pp_instruction *at, uint64_t sp,
		 struct pp_dry_value address)
{
	set(run, at->reg, pp_dry_load(&run->state, sp, address));
	if (at->second_reg != PP_REG_COUNT)
		set(run, at->second_reg, pp_dry_load(&run->state, sp, pp_dry_plus(address, 8)));
}

static bool store(struct pp_dry_run *run, const struct pp_instruction *at,
		  struct pp_dry_value address)
{
	uint64_t sp = run->regs.value[PP_REG_SP];

	return pp_dry_store(&run->state, sp, address, get(run, at->reg)) &&
	       (at->second_reg == PP_REG_COUNT ||
		pp_dry_store(&run->state, sp, pp_dry_plus(address, 8), get(run, at->second_reg)));
}

/* A jump or call to an address that was just built is as good as a direct one. */
static void resolve(const struct pp_dry_run *run, uint64_t avma, struct pp_instruction *at)
{
	if (at->destination != PP_DESTINATION_UNKNOWN || !pp_regs_has(&run->regs, at->base))
		return;
	uint32_t before = pp_code_word(&run->code, avma - at->length);

	if (is_movk(before) && (before & 31) == at->base) {
		at->destination = PP_DESTINATION_DIRECT;
		at->destination_avma = run->regs.value[at->base];
	}
}

bool pp_dry_run_step(struct pp_dry_run *run, struct pp_instruction *instruction_ret)
{
	struct pp_instruction *at = instruction_ret;
	uint64_t *pc = &run->regs.value[PP_REG_PC], avma = *pc, sp = run->regs.value[PP_REG_SP];

	if (!pp_code_decode(&run->code, avma, at))
		return false;
	struct pp_dry_value base = get(run, at->base), address = pp_dry_plus(base, at->amount);

	*pc += at->length;
	if (at->base_change != 0)
		set(run, at->base, pp_dry_plus(base, at->base_change));
	switch (at->effect) {
	case PP_DOES_STORE:
		return store(run, at, address);
	case PP_DOES_LOAD:
		load(run, at, sp, address);
		break;
	case PP_DOES_SET:
		set(run, at->reg, address);
		break;
	case PP_DOES_CONSTANT:
		set(run, at->reg, (struct pp_dry_value){ at->destination_avma, true });
		break;
	case PP_DOES_ADD:
		set(run, at->reg, sum(base, get(run, at->second_reg), at->amount));
		break;
	case PP_DOES_MASK:
		base.value &= (int64_t)at->amount;
		set(run, at->reg, base);
		break;
	case PP_DOES_CLOBBER:
		clobber(run, at, pp_code_word(&run->code, avma));
		break;
	case PP_DOES_BRANCH:
		*pc = pp_dry_takes_branch(&run->state, *pc) ? at->destination_avma : *pc;
		break;
	case PP_DOES_CALL:
		resolve(run, avma, at);
		forget(run, PP_REG_LR);
		forget(run, PP_REG_RESULT);
		break;
	case PP_DOES_JUMP:
		resolve(run, avma, at);
		*pc = at->destination == PP_DESTINATION_DIRECT ? at->destination_avma : *pc;
		break;
	default:
		break;
	}
	return at->effect != PP_DOES_TRAP;
}

void pp_dry_run_retry(struct pp_dry_run *run, const struct pp_regs *regs)
{
	run->regs = *regs;
	run->state.store_count = 0;
}

void pp_dry_run_begin(struct pp_dry_run *run, struct pp_memory *memory, const struct pp_regs *regs)
{
	run->code = (struct pp_code_reader){ .memory = memory };
	pp_dry_begin(&run->state, memory);
	pp_dry_run_retry(run, regs);
}
