#include "unwind/step/table_step.h"

#include "unwind/dwarf/cfi.h"
#include "unwind/lookup/object_cache.h"
#include "unwind/memory/range_map.h"

struct pp_rule pp_table_rule(const struct pp_fde *fde, uint64_t avma)
{
	struct pp_cfi_row row;

	if (!pp_cfi_row(fde, avma, &row))
		return (struct pp_rule){ .kind = PP_RULE_DAMAGED };
	if (row.how[PP_REG_PC] == PP_CFI_UNDEFINED)
		return (struct pp_rule){ .kind = PP_RULE_ROOT };
	struct pp_rule rule = { row.cfa_offset,
				row.cfa_register == PP_REG_SP ? PP_RULE_SP : PP_RULE_FP,
				PP_FP_UNCHANGED };

	if (fde->is_signal_frame ||
	    (row.cfa_register != PP_REG_SP && row.cfa_register != PP_REG_FP) ||
	    row.how[PP_REG_SP] != PP_CFI_SAME || row.how[PP_REG_PC] != PP_CFI_AT_OFFSET ||
	    row.operand[PP_REG_PC] != -8 ||
	    (row.how[PP_REG_FP] == PP_CFI_AT_OFFSET
		     ? !pp_rule_save_fp(&rule, row.operand[PP_REG_FP])
		     : row.how[PP_REG_FP] != PP_CFI_SAME))
		return (struct pp_rule){ .kind = PP_RULE_CFI_ROW };
	return rule;
}

static PP_RARE bool find_fde(struct pp_memory *memory, uint64_t avma, struct pp_fde *fde_ret)
{
	struct pp_indexed_object module;
	struct pp_jit_range jit;

	if (pp_object_cache_find(memory, avma, &module))
		return pp_eh_index_find(&module.index, avma, fde_ret) == PP_FDE_FOUND;
	return pp_jit_code_find(avma, &jit) &&
	       pp_eh_frame_scan(&jit.eh_frame, jit.start_avma, avma, fde_ret) == PP_FDE_FOUND;
}

/* Turn the frame's `regs` into its caller's. What the frame itself holds is put in first. */
static PP_RARE bool apply_row(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			      struct pp_regs *regs, bool *is_signal_frame_ret)
{
	struct pp_cfi_row row;
	struct pp_fde fde;

	regs->value[PP_REG_PC] = pp_unwind_frame_pc(frame);
	regs->value[PP_REG_SP] = frame->sp;
	regs->known |= 1u << PP_REG_PC | 1u << PP_REG_SP;
	if (frame->flags & PP_FRAME_FP_KNOWN) {
		regs->value[PP_REG_FP] = frame->fp;
		regs->known |= 1u << PP_REG_FP;
	}
	walker->stop = PP_STOP_BAD_RULE;
	if (!find_fde(&walker->memory, frame->avma, &fde) || !pp_cfi_row(&fde, frame->avma, &row))
		return false;
	*is_signal_frame_ret = fde.is_signal_frame;
	return pp_cfi_apply(&fde, &row, &walker->memory, regs, &walker->stop);
}

/* Bring the walker's registers up to `frame`. No frame is gone through twice in a walk. */
static PP_RARE void catch_up(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	bool is_signal_frame;

	if (!walker->regs_frame) {
		walker->regs_frame = walker->new_frames;
		walker->regs = *walker->first_regs;
	}
	for (; walker->regs_frame < frame; walker->regs_frame++) {
		if ((walker->regs_frame->flags & PP_FRAME_NO_TABLE) ||
		    !apply_row(walker, walker->regs_frame, &walker->regs, &is_signal_frame))
			walker->regs.known = 0;
	}
}

PP_RARE enum pp_step pp_table_step(struct pp_walker *walker, struct pp_unwind_frame *frame,
				   struct pp_unwind_frame *caller_ret)
{
	struct pp_regs regs = { 0 };
	bool is_signal_frame = false;
	bool is_made = apply_row(walker, frame, &regs, &is_signal_frame);

	if (walker->new_frames && !(is_made && (regs.known >> PP_REG_FP & 1))) {
		catch_up(walker, frame);
		regs = walker->regs;
		is_made = apply_row(walker, frame, &regs, &is_signal_frame);
	}
	if (!is_made)
		return walker->stop == PP_STOP_BAD_RULE && !(frame->flags & PP_FRAME_FP_KNOWN)
			       ? PP_STEP_NEEDS_FP
			       : PP_STEP_STOPPED;
	uint64_t pc = regs.value[PP_REG_PC], sp = regs.value[PP_REG_SP];

	/* A signal, longjmp or swapcontext may change stacks, and vfork has no frame at all. */
	if ((sp <= frame->sp && !is_signal_frame && !(frame->flags & PP_FRAME_EXACT_PC)) ||
	    (sp == frame->sp && pc == pp_unwind_frame_pc(frame)))
		return pp_step_stop(walker, PP_STOP_NO_ADVANCE);
	if (sp >> PP_SP_BITS)
		return pp_step_stop(walker, PP_STOP_OFF_STACK);
	if (pc < PP_LEAST_CODE_AVMA || pc >> PP_FRAME_KIND_SHIFT)
		return pp_step_stop(walker, PP_STOP_NO_RULE);
	*caller_ret = (struct pp_unwind_frame){
		.avma = pc - !is_signal_frame,
		.sp = sp,
		.fp = regs.value[PP_REG_FP],
		.flags = (is_signal_frame ? PP_FRAME_EXACT_PC : 0) |
			 (regs.known >> PP_REG_FP & 1 ? PP_FRAME_FP_KNOWN : 0),
	};
	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return PP_STEP_MADE;
}
