#include "unwind/aarch64/emulated_frame.h"

#include "unwind/aarch64/regs.h"

enum { MAX_OFFSET = 1 << 29, WORD_BYTES = 8 };

/* Compilers and JITs build a frame with registers that hold no arguments and need no saving. */
enum { FIRST_SCRATCH = 8, LAST_SCRATCH = 17 };

static const struct pp_value unknown;

struct pp_emulated_frame pp_emulated_frame_begin(void)
{
	return (struct pp_emulated_frame){ .sp = { 0, PP_VALUE_SP },
					   .fp = { 0, PP_VALUE_FP },
					   .lr = { 0, PP_VALUE_LR },
					   .scratch_reg = PP_REG_COUNT };
}

struct pp_value pp_emulated_frame_get(const struct pp_emulated_frame *frame, unsigned reg)
{
	switch (reg) {
	case PP_REG_SP:
		return frame->sp;
	case PP_REG_FP:
		return frame->fp;
	case PP_REG_LR:
		return frame->lr;
	default:
		return reg == frame->scratch_reg ? frame->scratch : unknown;
	}
}

static void set(struct pp_emulated_frame *frame, unsigned reg, struct pp_value value)
{
	if (reg == PP_REG_SP) {
		frame->sp = pp_value_is_address(value) ? value : unknown;
	} else if (reg == PP_REG_FP) {
		frame->fp = value;
	} else if (reg == PP_REG_LR) {
		frame->lr = value;
	} else if (reg == frame->scratch_reg ||
		   (reg >= FIRST_SCRATCH && reg <= LAST_SCRATCH &&
		    (value.base == PP_VALUE_CONSTANT || value.base == PP_VALUE_LR))) {
		frame->scratch_reg = reg;
		frame->scratch = value;
	}
}

static struct pp_value plus(struct pp_value value, int64_t amount)
{
	if (amount == 0)
		return value;
	if ((!pp_value_is_address(value) && value.base != PP_VALUE_CONSTANT) ||
	    amount > MAX_OFFSET - value.offset || amount < -MAX_OFFSET - value.offset)
		return unknown;
	return (struct pp_value){ (int32_t)(value.offset + amount), value.base };
}

static bool lies_at(const struct pp_saved_value *saved, struct pp_value address)
{
	return pp_value_is_address(address) &&
	       pp_value_is(saved->address, address.base, address.offset);
}

static struct pp_value word_at(const struct pp_emulated_frame *frame, struct pp_value address)
{
	if (lies_at(&frame->saved_lr, address))
		return frame->saved_lr.value;
	if (lies_at(&frame->saved_fp, address))
		return frame->saved_fp.value;
	if (!pp_value_is_address(address))
		return unknown;
	return (struct pp_value){ address.offset, address.base == PP_VALUE_SP
							  ? PP_VALUE_WORD_AT_SP
							  : PP_VALUE_WORD_AT_FP };
}

/* Code that has no other use for fp and lr keeps data in them, and spills that too. */
static void save(struct pp_saved_value *saved, struct pp_value address, struct pp_value value,
		 enum pp_value_base initial)
{
	if (pp_value_is_address(address) &&
	    (!pp_value_is(saved->value, initial, 0) || pp_value_is(value, initial, 0)))
		*saved = (struct pp_saved_value){ address, value };
}

static void store(struct pp_emulated_frame *frame, unsigned reg, struct pp_value address)
{
	struct pp_value value = pp_emulated_frame_get(frame, reg);

	if (lies_at(&frame->saved_fp, address))
		frame->saved_fp.value = value;
	if (lies_at(&frame->saved_lr, address))
		frame->saved_lr.value = value;
	if (reg == PP_REG_FP)
		save(&frame->saved_fp, address, value, PP_VALUE_FP);
	else if (reg == PP_REG_LR)
		save(&frame->saved_lr, address, value, PP_VALUE_LR);
}

void pp_emulated_frame_run(struct pp_emulated_frame *frame, const struct pp_instruction *at)
{
	struct pp_value base = pp_emulated_frame_get(frame, at->base);
	struct pp_value address = plus(base, at->amount), second = plus(address, WORD_BYTES);
	struct pp_value addend = pp_emulated_frame_get(frame, at->second_reg);

	switch (at->effect) {
	case PP_DOES_CALL:
		frame->lr = (struct pp_value){ 0, PP_VALUE_AFTER_CALL };
		frame->scratch = unknown;
		break;
	case PP_DOES_SET:
		set(frame, at->reg, address);
		break;
	case PP_DOES_CONSTANT:
		set(frame, at->reg,
		    plus((struct pp_value){ 0, PP_VALUE_CONSTANT }, (int64_t)at->destination_avma));
		break;
	case PP_DOES_ADD:
		set(frame, at->reg,
		    addend.base == PP_VALUE_CONSTANT
			    ? plus(base, (int64_t)addend.offset * at->amount)
			    : unknown);
		break;
	case PP_DOES_LOAD:
		set(frame, at->reg, word_at(frame, address));
		if (at->second_reg != PP_REG_COUNT)
			set(frame, at->second_reg, word_at(frame, second));
		break;
	case PP_DOES_STORE:
		store(frame, at->reg, address);
		if (at->second_reg != PP_REG_COUNT)
			store(frame, at->second_reg, second);
		break;
	case PP_DOES_CLOBBER:
	case PP_DOES_MASK:
		set(frame, at->reg, unknown);
		set(frame, at->second_reg, unknown);
		break;
	default:
		break;
	}
	if (at->base_change != 0)
		set(frame, at->base, plus(base, at->base_change));
}
