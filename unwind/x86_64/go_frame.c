#include "unwind/x86_64/go_frame.h"

#include "unwind/x86_64/decode.h"
#include "unwind/x86_64/regs.h"

/* Longer assembly is taken to have left its stack, which costs only a proof. */
enum { MAX_READ_INSTRUCTIONS = 512 };

static bool decode(const struct pp_go_table *table, uint64_t svma, struct pp_instruction *ret)
{
	return pp_instruction_decode(pp_go_image_at(&table->image, svma), svma, ret);
}

static bool is_move(const struct pp_instruction *at, enum pp_effect effect, int32_t amount)
{
	return at->effect == effect && at->reg == PP_REG_FP && at->base == PP_REG_SP &&
	       at->amount == amount;
}

/* From which instructions on the caller's fp is saved, and fp points at it. */
struct prologue {
	uint64_t saved_svma, set_svma;
};

/*
 * It follows the first change of sp:
 *
 *	from Go 1.21 on:  push %rbp;       mov %rsp,%rbp
 *	before:           sub $SIZE,%rsp;  mov %rbp,SIZE-8(%rsp);  lea SIZE-8(%rsp),%rbp
 */
static struct prologue read_prologue(const struct pp_go_table *table,
				     const struct pp_go_function *function)
{
	struct prologue none = { UINT64_MAX, UINT64_MAX };
	struct pp_go_value entry, size;
	struct pp_instruction at;

	if (!pp_go_sp_offset(table, function, function->start_svma, &entry) ||
	    !pp_go_sp_offset(table, function, entry.end_svma, &size) || size.value < 8 ||
	    !decode(table, entry.end_svma, &at))
		return none;
	uint64_t svma = entry.end_svma + at.length;

	if (size.value == 8 && is_move(&at, PP_DOES_SET, 0))
		return (struct prologue){ entry.end_svma, svma };
	if (is_move(&at, PP_DOES_STORE, size.value - 8) && decode(table, svma, &at) &&
	    is_move(&at, PP_DOES_SET, size.value - 8))
		return (struct prologue){ svma, svma + at.length };
	return none;
}

static bool writes_sp(const struct pp_instruction *at)
{
	return at->reg == PP_REG_SP && at->effect != PP_DOES_PUSH && at->effect != PP_DOES_STORE;
}

/* Whether the table has a change of sp that takes effect at `svma`. */
static bool is_change(const struct pp_go_table *table, const struct pp_go_function *function,
		      uint64_t svma)
{
	struct pp_go_value before;

	return pp_go_sp_offset(table, function, svma - 1, &before) && before.end_svma == svma;
}

/* Look for a write to sp that the table lacks, among the instructions that end by `end_svma`. */
static void read_switch(const struct pp_go_table *table, const struct pp_go_function *function,
			uint64_t end_svma, struct pp_go_frame *frame)
{
	uint64_t svma = function->start_svma;
	struct pp_instruction at;

	for (unsigned i = 0; i < MAX_READ_INSTRUCTIONS && decode(table, svma, &at); i++) {
		svma += at.length;
		if (svma > end_svma)
			return;
		if (!writes_sp(&at) || is_change(table, function, svma))
			continue;
		frame->has_left_stack = true;
		if (at.effect == PP_DOES_SET && at.base == PP_REG_SP)
			frame->new_room = -(uint32_t)at.amount;
	}
	frame->has_left_stack = true;
}

/* Whether this instruction returns or takes the frame down, so that sp must be where it belongs. */
static bool is_epilogue(const struct pp_go_table *table, const struct pp_go_function *function,
			uint64_t svma)
{
	struct pp_instruction at;
	struct pp_go_value after;

	return decode(table, svma, &at) &&
	       (at.effect == PP_DOES_RETURN ||
		((writes_sp(&at) || at.effect == PP_DOES_POP) &&
		 is_change(table, function, svma + at.length) &&
		 pp_go_sp_offset(table, function, svma + at.length, &after) && after.value == 0));
}

PP_RARE bool pp_go_frame_read(const struct pp_go_table *table,
			      const struct pp_go_function *function, uint64_t svma, bool is_exact,
			      struct pp_go_frame *frame_ret)
{
	struct pp_go_value offset;

	if (!pp_go_sp_offset(table, function, svma, &offset) || offset.value > INT32_MAX - 8)
		return false;
	struct prologue prologue = offset.value > 0 ? read_prologue(table, function)
						    : (struct prologue){ UINT64_MAX, UINT64_MAX };

	*frame_ret = (struct pp_go_frame){
		.rule = { offset.value + 8, PP_RULE_SP,
			  svma >= prologue.saved_svma ? PP_FP_IN_RECORD : PP_FP_UNCHANGED },
		.has_record = svma >= prologue.set_svma,
	};
	if (pp_go_may_write_sp(table, function) &&
	    !(is_exact && is_epilogue(table, function, svma)))
		read_switch(table, function, svma, frame_ret);
	return true;
}

struct pp_signal_offsets pp_go_signal_offsets(void)
{
	return (struct pp_signal_offsets){ offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
					   offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),
					   offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP]) };
}
