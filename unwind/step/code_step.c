#include "unwind/step/code_step.h"

#include "unwind/step/code_rule.h"
#include "unwind/step/return_address.h"

/* Step by `rule`, if that leads to a credible caller. Otherwise `frame` stays as it was. */
static enum pp_step attempt(struct pp_walker *walker, struct pp_rule rule,
			    struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	bool from_fp = rule.kind == PP_RULE_CODE_FP;
	struct pp_unwind_frame stepped = *frame;
	enum pp_step step = pp_rule_apply(rule, from_fp, &walker->space.memory, &stepped,
					  caller_ret, &walker->stop);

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
	caller_ret->flags |= from_fp ? PP_FRAME_SP_INEXACT : 0;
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

	return (frame->flags & both) == both && rule.kind == PP_RULE_CODE_SP &&
	       pp_rule_has_record(rule) && frame->fp > pp_rule_record_avma(rule, frame->sp) &&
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

enum pp_step pp_code_step(struct pp_walker *walker, struct pp_rule rule,
			  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	if (rule.kind == PP_RULE_CLONE && is_new_thread(walker, frame)) {
		frame->flags |= PP_FRAME_NOT_REUSABLE;
		return pp_walker_stop(walker, PP_STOP_ROOT);
	}
	if (rule.kind == PP_RULE_FP_INVALID)
		return pp_walker_stop(walker, PP_STOP_NO_RULE);
	if (rule.kind == PP_RULE_OSR)
		return step_past_osr(walker, frame, caller_ret);
	if (rule.kind == PP_RULE_FRAME_RECORD && (frame->flags & PP_FRAME_FP_KNOWN) &&
	    frame->fp != pp_rule_record_avma(rule, frame->sp) &&
	    !holds_callers_fp(walker, rule, frame))
		rule.kind = PP_RULE_UNKNOWN;
	if (prefers_record(walker, rule, frame) &&
	    attempt(walker, pp_rule_by_frame_record(), frame, caller_ret) == PP_STEP_MADE)
		return PP_STEP_MADE;
	if (rule.kind != PP_RULE_UNKNOWN &&
	    attempt(walker, rule, frame, caller_ret) == PP_STEP_MADE)
		return PP_STEP_MADE;
	enum pp_step step = walker->method == PP_UNWIND_DWARF
				    ? PP_STEP_STOPPED
				    : attempt(walker, pp_rule_by_frame_record(), frame, caller_ret);

	walker->stop = PP_STOP_NO_RULE;
	return step;
}
