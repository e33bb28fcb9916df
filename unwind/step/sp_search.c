#include "unwind/step/sp_search.h"

#include "unwind/step/call_graph.h"
#include "unwind/step/return_address.h"

/* How much of the callee's frame may lie above its record, where the frame has no record itself. */
enum { MAX_MISSING_BYTES = 4096 };

static bool step_from(struct pp_walker *walker, struct pp_rule rule, uint64_t sp,
		      struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	struct pp_unwind_frame exact = *frame;

	exact.sp = sp;
	exact.flags &= ~PP_FRAME_SP_INEXACT;
	if (pp_rule_apply(rule, false, &walker->space.memory, &exact, caller_ret, &walker->stop) !=
	    PP_STEP_MADE)
		return false;
	frame->fp_slot = exact.fp_slot;
	return true;
}

enum pp_step pp_step_by_sp_search(struct pp_walker *walker, struct pp_rule rule,
				  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	uint64_t least_record_avma = pp_rule_record_avma(rule, frame->sp);

	/* The rule says where in the frame its record is, and fp where that is on the stack. */
	if (pp_rule_has_record(rule) && (frame->flags & PP_FRAME_FP_KNOWN) &&
	    frame->fp >= least_record_avma &&
	    step_from(walker, rule, frame->sp + (frame->fp - least_record_avma), frame,
		      caller_ret) &&
	    pp_is_return_address(walker, pp_unwind_frame_pc(caller_ret))) {
		frame->flags |= PP_FRAME_USES_FP;
		return PP_STEP_MADE;
	}
	/* Without a frame pointer, only a call of this very function is proof. */
	for (uint64_t sp = (frame->sp + PP_STACK_ALIGNMENT - 1) & -(uint64_t)PP_STACK_ALIGNMENT;
	     sp - frame->sp <= MAX_MISSING_BYTES; sp += PP_STACK_ALIGNMENT) {
		if (step_from(walker, rule, sp, frame, caller_ret) &&
		    pp_is_known_code(walker, pp_unwind_frame_pc(caller_ret)) &&
		    pp_call_leads_to(&walker->space, pp_unwind_frame_pc(caller_ret), frame->avma) ==
			    PP_CALL_YES) {
			frame->flags |= PP_FRAME_NOT_REUSABLE;
			return PP_STEP_MADE;
		}
	}
	return pp_walker_stop(walker, PP_STOP_NO_RULE);
}
