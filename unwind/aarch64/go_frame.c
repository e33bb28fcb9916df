#include "unwind/aarch64/go_frame.h"

#include "unwind/aarch64/decode.h"

enum { STEP = PP_INSTRUCTION_MAX_BYTES, SVC = 0xd4000001 };

/* A prologue ends within so many instructions. Longer assembly is taken to have left its stack. */
enum { PROLOGUE_INSTRUCTIONS = 48, MAX_READ_INSTRUCTIONS = 512 };

static bool decode(const struct pp_go_table *table, uint64_t svma, struct pp_instruction *ret)
{
	return pp_instruction_decode(pp_go_image_at(&table->image, svma), svma, ret);
}

static uint32_t word_at(const struct pp_go_table *table, uint64_t svma)
{
	struct pp_cursor code = pp_go_image_at(&table->image, svma);

	return pp_cursor_u32(&code);
}

/*
 * Where the store at `svma` puts its first register, from the CFA. A large frame is filled in
 * through another register, which has the sp that is about to be.
 */
static bool find_stored(const struct pp_go_table *table, const struct pp_go_function *function,
			uint64_t svma, const struct pp_instruction *store, int64_t *offset_ret)
{
	struct pp_go_value size;

	if (!pp_go_sp_offset(table, function, svma, &size) ||
	    (store->base != PP_REG_SP && !pp_go_sp_offset(table, function, size.end_svma, &size)))
		return false;
	*offset_ret = (int64_t)store->amount - size.value;
	return true;
}

/*
 * What the instructions before `end_svma` have saved. Assembly has its own ways, and compiled code:
 *
 *	str x30, [sp, #-SIZE]!;  stur x29, [sp, #-8];  sub x29, sp, #8
 *	sub x20, sp, #SIZE;  stp x29, x30, [x20, #-8];  mov sp, x20;  sub x29, sp, #8
 */
static void read_prologue(const struct pp_go_table *table, const struct pp_go_function *function,
			  uint64_t end_svma, struct pp_go_frame *frame)
{
	uint64_t svma = function->start_svma;
	struct pp_instruction at;
	int64_t offset;

	for (unsigned i = 0; i < PROLOGUE_INSTRUCTIONS && svma + STEP <= end_svma &&
			     !frame->has_record && decode(table, svma, &at);
	     i++, svma += STEP) {
		frame->has_record = at.effect == PP_DOES_SET && at.reg == PP_REG_FP &&
				    at.base == PP_REG_SP && pp_rule_has_record(frame->rule);
		if (at.effect != PP_DOES_STORE || (at.reg != PP_REG_FP && at.reg != PP_REG_LR) ||
		    pp_rule_has_record(frame->rule) ||
		    !find_stored(table, function, svma, &at, &offset))
			continue;
		if (at.reg == PP_REG_LR || at.second_reg == PP_REG_LR)
			pp_rule_save_return(&frame->rule, offset + (at.reg == PP_REG_LR ? 0 : 8));
		if (at.reg == PP_REG_FP && pp_slot_has_return(frame->rule.fp_slot))
			pp_rule_save_fp(&frame->rule, offset);
	}
}

static bool writes_sp(const struct pp_instruction *at)
{
	if (at->base == PP_REG_SP && at->base_change != 0)
		return true;
	return at->reg == PP_REG_SP &&
	       !(at->effect == PP_DOES_SET && at->base == PP_REG_SP && at->amount == 0);
}

/* Whether the table has a change of sp that takes effect at `svma`. */
static bool is_change(const struct pp_go_table *table, const struct pp_go_function *function,
		      uint64_t svma)
{
	struct pp_go_value before;

	return pp_go_sp_offset(table, function, svma - 1, &before) && before.end_svma == svma;
}

/*
 * Look for what voids the rule, among the instructions before `end_svma`: a write to sp that the
 * table lacks, or a call that returns to a function that has not saved lr. The code after a return
 * in such a function is that of a new thread.
 */
static bool has_switched(const struct pp_go_table *table, const struct pp_go_function *function,
			 uint64_t end_svma, bool has_saved_lr)
{
	uint64_t svma = function->start_svma;
	struct pp_instruction at, next;

	for (unsigned i = 0; i < MAX_READ_INSTRUCTIONS && decode(table, svma, &at); i++) {
		svma += STEP;
		if (svma > end_svma)
			return !has_saved_lr && svma - STEP < end_svma;
		if (writes_sp(&at) && !is_change(table, function, svma))
			return true;
		if (!has_saved_lr && at.effect == PP_DOES_CALL && decode(table, svma, &next) &&
		    next.effect != PP_DOES_JUMP)
			return true;
	}
	return true;
}

/* Go's table does not flag runtime.clone, where the kernel sets sp. */
static bool is_new_thread(const struct pp_go_table *table, const struct pp_go_function *function,
			  uint64_t end_svma)
{
	struct pp_instruction at;

	if (!pp_go_function_is(function, "runtime.clone"))
		return false;
	for (uint64_t svma = function->start_svma;
	     svma + STEP <= end_svma && decode(table, svma, &at); svma += STEP) {
		if (at.effect == PP_DOES_RETURN)
			return true;
	}
	return false;
}

/* Whether this instruction returns or takes the frame down, so that sp must be where it belongs. */
static bool is_epilogue(const struct pp_go_table *table, const struct pp_go_function *function,
			uint64_t svma, const struct pp_instruction *at)
{
	struct pp_go_value after;

	return at->effect == PP_DOES_RETURN ||
	       (writes_sp(at) && is_change(table, function, svma + STEP) &&
		pp_go_sp_offset(table, function, svma + STEP, &after) && after.value == 0);
}

PP_RARE bool pp_go_frame_read(const struct pp_go_table *table,
			      const struct pp_go_function *function, uint64_t svma, bool is_exact,
			      struct pp_go_frame *frame_ret)
{
	struct pp_instruction at;
	struct pp_go_value offset;

	if (!pp_go_sp_offset(table, function, svma, &offset) ||
	    !decode(table, svma & -(uint64_t)STEP, &at))
		return false;
	*frame_ret = (struct pp_go_frame){ .rule = { offset.value, PP_RULE_SP, PP_FP_UNCHANGED } };
	if (offset.value > 0)
		read_prologue(table, function, svma, frame_ret);
	bool has_saved_lr = pp_slot_has_return(frame_ret->rule.fp_slot);

	frame_ret->may_wait = is_exact && !has_saved_lr &&
			      (word_at(table, svma) == SVC || word_at(table, svma - STEP) == SVC);
	if (!pp_go_may_write_sp(table, function) ||
	    (is_exact && is_epilogue(table, function, svma, &at)))
		frame_ret->has_left_stack = false;
	else if (is_exact && has_saved_lr && at.effect == PP_DOES_JUMP && at.base != PP_REG_COUNT)
		/* systemstack has dropped its frame by hand, to pass the call on. */
		*frame_ret = (struct pp_go_frame){ .rule = pp_rule_at_entry(PP_RULE_SP) };
	else
		frame_ret->has_left_stack = has_switched(table, function, svma, has_saved_lr);
	frame_ret->has_left_stack |= is_new_thread(table, function, svma);
	return true;
}
