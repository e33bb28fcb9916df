#include "unwind/step/table_step.h"

#include "unwind/dwarf/cfi.h"

struct pp_rule pp_table_rule(const struct pp_fde *fde, uint64_t avma)
{
	struct pp_cfi_row row;

	if (!pp_cfi_row(fde, avma, &row))
		return (struct pp_rule){ .kind = PP_RULE_DAMAGED };
	if (row.how[fde->return_column] == PP_CFI_UNDEFINED)
		return (struct pp_rule){ .kind = PP_RULE_ROOT };
	struct pp_rule rule = { .cfa_offset = row.cfa_offset,
				.kind = row.cfa_register == PP_REG_SP ? PP_RULE_SP : PP_RULE_FP };

	if (fde->is_signal_frame || fde->return_column != PP_REG_RETURN ||
	    (row.cfa_register != PP_REG_SP && row.cfa_register != PP_REG_FP) ||
	    row.how[PP_REG_SP] != PP_CFI_SAME ||
	    (row.how[PP_REG_RETURN] == PP_CFI_AT_OFFSET
		     ? !pp_rule_save_return(&rule, row.operand[PP_REG_RETURN])
		     : row.how[PP_REG_RETURN] != PP_CFI_SAME || !pp_rule_restore_return(&rule)) ||
	    (row.how[PP_REG_FP] == PP_CFI_AT_OFFSET
		     ? !pp_rule_save_fp(&rule, row.operand[PP_REG_FP])
		     : row.how[PP_REG_FP] != PP_CFI_SAME))
		return (struct pp_rule){ .kind = PP_RULE_CFI_ROW };
	return rule;
}

/* Mend `regs` where the frame's sp is only a lower bound, or lr is yet to be moved. */
static void fit_to_row(const struct pp_fde *fde, const struct pp_cfi_row *row,
		       const struct pp_unwind_frame *frame, uint64_t cfa, struct pp_regs *regs)
{
	uint64_t link = pp_unwind_frame_link(frame);

	if (!PP_RECORD_ENDS_FRAME && (frame->flags & PP_FRAME_SP_INEXACT)) {
		if (cfa != 0 && row->cfa_register == PP_REG_SP)
			regs->value[PP_REG_SP] = cfa - row->cfa_offset;
		else
			regs->known &= ~(UINT64_C(1) << PP_REG_SP);
	}
	/* A return column is for all of a function, even before it has been given the address. */
	if (link != 0 && !fde->is_signal_frame && pp_fde_covers(fde, link) != PP_FDE_FOUND)
		pp_regs_set(regs, fde->return_column, link);
}

/*
 * Add the frame's own pc, sp and fp to `regs`, and turn them into its caller's registers. `cfa` is
 * 0 unless the step has been made before.
 */
static PP_RARE bool apply_row(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			      uint64_t cfa, struct pp_regs *regs, bool *is_signal_frame_ret)
{
	struct pp_code_reader code;
	struct pp_cfi_row row;
	struct pp_fde fde;

	pp_regs_set(regs, PP_REG_PC, pp_unwind_frame_pc(frame));
	pp_regs_set(regs, PP_REG_SP, frame->sp);
	if (frame->flags & PP_FRAME_FP_KNOWN)
		pp_regs_set(regs, PP_REG_FP, frame->fp);
	if (pp_unwind_frame_link(frame))
		pp_regs_set(regs, PP_REG_RETURN, pp_unwind_frame_link(frame));
	walker->stop = PP_STOP_BAD_RULE;
	bool has_fde = pp_space_find_fde(&walker->space, frame->avma, &fde);

	if ((!has_fde || (PP_HAS_LINK_REGISTER && fde.is_signal_frame)) &&
	    pp_space_open_code(&walker->space, pp_unwind_frame_pc(frame), &code) &&
	    pp_assembly_needs_step(&code, pp_unwind_frame_pc(frame)))
		return pp_assembly_step(&code, regs, is_signal_frame_ret);
	if (!has_fde)
		return false;
	if (!pp_cfi_row(&fde, frame->avma, &row))
		return false;
	fit_to_row(&fde, &row, frame, cfa, regs);
	*is_signal_frame_ret = fde.is_signal_frame;
	return pp_cfi_apply(&fde, &row, &walker->space.memory, regs, &walker->stop);
}

/*
 * A function that has no frame at all, such as a PLT entry, has changed no callee-saved register.
 */
static bool is_frameless(const struct pp_unwind_frame *frame)
{
	return !pp_slot_has_return(frame->fp_slot) && (frame->flags & PP_FRAME_EXACT_PC) &&
	       frame[1].sp == frame->sp;
}

PP_RARE void pp_carry_registers(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	bool is_signal_frame;

	if (!walker->regs_frame) {
		walker->regs_frame = walker->new_frames;
		walker->regs = *walker->first_regs;
	}
	for (; walker->regs_frame < frame; walker->regs_frame++) {
		const struct pp_unwind_frame *inner = walker->regs_frame;

		if (inner->flags & PP_FRAME_NO_TABLE)
			walker->regs.known &= is_frameless(inner) ? PP_REGS_CARRIED : 0;
		else if (!apply_row(walker, inner, inner[1].sp, &walker->regs, &is_signal_frame))
			walker->regs.known = 0;
	}
}

/* A function that calls only a leaf can keep its return address in another register. */
static bool is_under_leaf(const struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	return PP_HAS_LINK_REGISTER && walker->new_frames && frame > walker->new_frames &&
	       (frame[-1].flags & PP_FRAME_EXACT_PC);
}

PP_RARE enum pp_step pp_table_step(struct pp_walker *walker, struct pp_unwind_frame *frame,
				   struct pp_unwind_frame *caller_ret)
{
	struct pp_regs regs = { 0 };
	bool is_signal_frame = false;
	bool is_made = apply_row(walker, frame, 0, &regs, &is_signal_frame);

	/* If pc, sp and fp were not enough, try again with the other registers. */
	if (walker->new_frames && !(is_made && pp_regs_has(&regs, PP_REG_FP))) {
		pp_carry_registers(walker, frame);
		regs = walker->regs;
		is_made = apply_row(walker, frame, 0, &regs, &is_signal_frame);
	}
	if (!is_made)
		return walker->stop == PP_STOP_BAD_RULE && !(frame->flags & PP_FRAME_FP_KNOWN)
			       ? PP_STEP_NEEDS_FP
			       : PP_STEP_STOPPED;
	uint64_t pc = regs.value[PP_REG_PC], sp = regs.value[PP_REG_SP];

	/*
	 * sp has to rise, except across a signal frame, which may be on the alternate stack, and
	 * out of an interrupted frame: longjmp and swapcontext change stacks, and vfork has popped
	 * its return address. Even then the caller must differ from the frame.
	 */
	if ((sp <= frame->sp && !is_signal_frame && !(frame->flags & PP_FRAME_EXACT_PC) &&
	     !(sp == frame->sp && is_under_leaf(walker, frame))) ||
	    (sp == frame->sp && pc == pp_unwind_frame_pc(frame)))
		return pp_walker_stop(walker, PP_STOP_NO_ADVANCE);
	if (sp >> PP_ADDRESS_BITS)
		return pp_walker_stop(walker, PP_STOP_OFF_STACK);
	if (!pp_may_be_code(pc))
		return pp_walker_stop(walker, PP_STOP_NO_RULE);
	*caller_ret = pp_unwind_frame_at(pc - !is_signal_frame, is_signal_frame, &regs);
	/* The byte before arm64's signal trampoline belongs to no function. */
	if (PP_HAS_LINK_REGISTER && is_signal_frame) {
		frame->avma = pp_unwind_frame_pc(frame);
		frame->flags |= PP_FRAME_EXACT_PC;
	}
	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return PP_STEP_MADE;
}
