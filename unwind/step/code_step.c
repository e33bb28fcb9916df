#include "unwind/step/code_step.h"

#include "unwind/step/call_graph.h"
#include "unwind/step/code_rule.h"
#include "unwind/step/return_address.h"
#include "unwind/step/sp_search.h"

/* Step by `rule`, if that leads to a credible caller. Otherwise `frame` stays as it was. */
static enum pp_step attempt(struct pp_walker *walker, struct pp_rule rule,
			    struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	bool from_fp = rule.kind == PP_RULE_CODE_FP;
	struct pp_unwind_frame stepped = *frame;
	enum pp_step step = !from_fp && pp_needs_sp_search(rule, frame)
				    ? pp_step_by_sp_search(walker, rule, &stepped, caller_ret)
				    : pp_rule_apply(rule, from_fp, &walker->space.memory, &stepped,
						    caller_ret, &walker->stop);

	if (step == PP_STEP_NEEDS_LINK)
		frame->flags = stepped.flags | PP_FRAME_NO_TABLE;
	if (step != PP_STEP_MADE)
		return step;
	if (from_fp && (frame->fp < frame->sp || frame->fp % sizeof(uint64_t) != 0))
		return pp_walker_stop(walker, PP_STOP_NO_RULE);
	uint64_t pc = pp_unwind_frame_pc(caller_ret);

	if (!(rule.kind == PP_RULE_TAIL_CALL ? pp_follows_call(walker, pc)
					     : pp_is_return_address(walker, pc)))
		return pp_walker_stop(walker, PP_STOP_NO_RULE);
	*frame = stepped;
	/* Even a step from sp depends on fp, which pp_code_step looks at to choose among rules. */
	frame->flags |= PP_FRAME_NO_TABLE | PP_FRAME_USES_FP;
	if (from_fp || (!PP_RECORD_ENDS_FRAME && rule.kind == PP_RULE_TAIL_CALL))
		caller_ret->flags |= PP_FRAME_SP_INEXACT;
	return PP_STEP_MADE;
}

/* clone returns 0 in the new thread. Only the innermost frame has that register. */
static bool is_new_thread(const struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	uint64_t result;

	return frame == walker->new_frames &&
	       pp_regs_get(walker->first_regs, PP_REG_RESULT, &result) && result == 0;
}

/* Does fp equal the fp that is saved in the rule's frame record? Then it is the caller's. */
static bool holds_callers_fp(struct pp_walker *walker, struct pp_rule rule,
			     const struct pp_unwind_frame *frame)
{
	uint64_t saved;

	return pp_walker_load(walker, pp_rule_record_avma(rule, frame->sp), &saved) &&
	       saved == frame->fp;
}

/*
 * The rule counts from an sp that may be too low, and fp points above the place where the rule has
 * the frame record. Then fp is more likely to be right, unless it is already the caller's.
 */
static bool prefers_record(struct pp_walker *walker, struct pp_rule rule,
			   const struct pp_unwind_frame *frame)
{
	const uint32_t both = PP_FRAME_SP_INEXACT | PP_FRAME_FP_KNOWN;

	return PP_RECORD_ENDS_FRAME && (frame->flags & both) == both &&
	       rule.kind == PP_RULE_CODE_SP && pp_rule_has_record(rule) &&
	       frame->fp > pp_rule_record_avma(rule, frame->sp) &&
	       !holds_callers_fp(walker, rule, frame);
}

/*
 * On-stack replacement in CoreCLR. Optimized code takes over a method that is running, and builds
 * its frame on top of the old one. Both are one call, so the old frame is left out of the stack.
 *
 *	       | the caller's frame         |
 *	       | return address             |  the old frame, which has a fixed size: it is
 *	       | the caller's fp            |  stepped over by its own rule, from sp
 *	       | locals                     |
 *	       | an address in the old code |  the new code's frame record
 *	fp --> | a copy of the caller's fp  |
 *	sp --> | locals                     |
 */
static enum pp_step step_past_osr(struct pp_walker *walker, struct pp_unwind_frame *frame,
				  struct pp_unwind_frame *caller_ret)
{
	struct pp_unwind_frame stepped = *frame, old;
	enum pp_step step = attempt(walker, pp_rule_by_frame_record(), &stepped, &old);

	if (step != PP_STEP_MADE)
		return step;
	struct pp_rule rule = pp_code_rule_cached(walker, &old);

	if (rule.kind == PP_RULE_NONE)
		rule = pp_code_rule_in_jit(walker, &old);
	if ((rule.kind != PP_RULE_CODE_SP && rule.kind != PP_RULE_FRAME_RECORD) ||
	    !holds_callers_fp(walker, rule, &old))
		return pp_walker_stop(walker, PP_STOP_NO_RULE);
	*frame = stepped;
	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return attempt(walker, rule, &old, caller_ret);
}

/*
 * Assembly may have a table that says nothing, and make calls all the same. Then its lr is left
 * from the latest of those, and the walk has just taken that for a caller: the same function.
 */
static bool is_stale_link(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	struct pp_fde fde;

	return PP_HAS_LINK_REGISTER && walker->new_frames && frame > walker->new_frames &&
	       pp_unwind_frame_link(frame - 1) == pp_unwind_frame_pc(frame) &&
	       !pp_slot_has_return(frame[-1].fp_slot) && !(frame[-1].flags & PP_FRAME_NO_TABLE) &&
	       pp_space_find_fde(&walker->space, frame[-1].avma, &fde) &&
	       pp_fde_covers(&fde, frame->avma) == PP_FDE_FOUND;
}

/*
 * In an interrupted leaf, fp points at the caller's record, and a step by that would skip the
 * caller. A function with a record of its own has its return address in lr too, until it makes a
 * call; from then on lr points into the function itself.
 */
static bool may_be_leaf(struct pp_walker *walker, const struct pp_unwind_frame *frame)
{
	enum { LONG_FUNCTION_BYTES = 1 << 16 };
	struct pp_function_bounds function = { frame->avma - LONG_FUNCTION_BYTES,
					       frame->avma + LONG_FUNCTION_BYTES };
	uint64_t link = pp_unwind_frame_link(frame), saved;
	struct pp_instruction call;
	struct pp_code_reader code;

	if (link == 0 || !pp_may_be_code(link) ||
	    (pp_walker_load(walker, frame->fp + PP_RECORD_RETURN_OFFSET, &saved) &&
	     pp_code_address(saved) == link) ||
	    !pp_space_open_code(&walker->space, link - 1, &code) ||
	    !pp_code_call_before(&code, link, &call))
		return false;
	if (pp_space_find_function(&walker->space, frame->avma, &function))
		return !pp_bounds_hold(&function, link - 1);
	/*
	 * Some function starts where that call went. If that is between the two, they are in two.
	 */
	return !pp_bounds_hold(&function, link) ||
	       (call.destination == PP_DESTINATION_DIRECT &&
		(call.destination_avma <= frame->avma) != (call.destination_avma < link)) ||
	       (pp_call_leads_to(&walker->space, link, frame->avma) == PP_CALL_YES &&
		pp_call_leads_to(&walker->space, link, link - 1) != PP_CALL_YES);
}

/* Nothing is known of such a leaf's frame. So lr counts only if its call is seen to lead there. */
static enum pp_step step_by_link(struct pp_walker *walker, struct pp_unwind_frame *frame,
				 struct pp_unwind_frame *caller_ret)
{
	if (pp_call_leads_to(&walker->space, pp_unwind_frame_link(frame), frame->avma) !=
	    PP_CALL_YES)
		return PP_STEP_STOPPED;
	return attempt(walker, pp_rule_at_entry(PP_RULE_TAIL_CALL), frame, caller_ret);
}

/* The last resort, after `rule` has failed. */
static enum pp_step step_by_fp(struct pp_walker *walker, struct pp_rule rule,
			       struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	if (walker->method == PP_UNWIND_DWARF ||
	    (rule.kind != PP_RULE_UNKNOWN && !pp_slot_has_return(rule.fp_slot)))
		return PP_STEP_STOPPED;
	return may_be_leaf(walker, frame)
		       ? step_by_link(walker, frame, caller_ret)
		       : attempt(walker, pp_rule_by_frame_record(), frame, caller_ret);
}

enum pp_step pp_code_step(struct pp_walker *walker, struct pp_rule rule,
			  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	if (rule.kind == PP_RULE_CLONE && is_new_thread(walker, frame)) {
		frame->flags |= PP_FRAME_NOT_REUSABLE;
		return pp_walker_stop(walker, PP_STOP_ROOT);
	}
	if (is_stale_link(walker, frame)) {
		walker->stop = PP_STOP_BAD_RULE;
		return PP_STEP_NOT_CODE;
	}
	if (rule.kind == PP_RULE_FP_INVALID)
		return pp_walker_stop(walker, PP_STOP_NO_RULE);
	if (rule.kind == PP_RULE_OSR)
		return step_past_osr(walker, frame, caller_ret);
	if (rule.kind == PP_RULE_FRAME_RECORD && !pp_needs_sp_search(rule, frame) &&
	    (frame->flags & PP_FRAME_FP_KNOWN) &&
	    frame->fp != pp_rule_record_avma(rule, frame->sp) &&
	    !holds_callers_fp(walker, rule, frame))
		rule.kind = PP_RULE_UNKNOWN;
	if (prefers_record(walker, rule, frame) &&
	    attempt(walker, pp_rule_by_frame_record(), frame, caller_ret) == PP_STEP_MADE)
		return PP_STEP_MADE;
	enum pp_step step = rule.kind == PP_RULE_UNKNOWN ? PP_STEP_STOPPED
							 : attempt(walker, rule, frame, caller_ret);

	if (step == PP_STEP_MADE || step == PP_STEP_NEEDS_LINK)
		return step;
	if (PP_HAS_LINK_REGISTER && pp_is_first_frame(walker, rule, frame))
		return pp_walker_stop(walker, PP_STOP_ROOT);
	step = step_by_fp(walker, rule, frame, caller_ret);
	walker->stop = PP_STOP_NO_RULE;
	return step;
}
