#include "unwind/step/trial_walk.h"

#include "unwind/step/call_graph.h"
#include "unwind/step/step.h"

/* How many calls are decoded. */
enum { CHECKED_FRAMES = 8 };

enum pp_step pp_trial_step(struct pp_walker *walker, struct pp_unwind_frame *frame)
{
	struct pp_unwind_frame callee = *frame;

	return pp_step(walker, pp_step_cached_rule(walker, &callee), &callee, frame);
}

struct pp_trial_walk pp_trial_walk(struct pp_walker *walker,
				   const struct pp_function_bounds *function,
				   struct pp_unwind_frame frame, pp_fp_finder *find_fp)
{
	struct pp_trial_walk trial = { 0 };

	for (; trial.depth < PP_UNWIND_MAX_FRAMES; trial.depth++) {
		struct pp_unwind_frame callee = frame;
		enum pp_step outcome = pp_trial_step(walker, &frame);

		trial.is_recursive |= pp_bounds_hold(function, callee.avma);
		trial.root_sp = callee.sp;
		if (outcome == PP_STEP_NEEDS_FP && find_fp && find_fp(walker, &callee)) {
			frame = callee;
			outcome = pp_trial_step(walker, &frame);
		}
		if (outcome != PP_STEP_MADE) {
			trial.is_consistent =
				outcome == PP_STEP_STOPPED && walker->stop == PP_STOP_ROOT;
			break;
		}
		if (trial.depth < CHECKED_FRAMES && !(frame.flags & PP_FRAME_EXACT_PC) &&
		    pp_call_leads_to(&walker->space, pp_unwind_frame_pc(&frame), callee.avma) ==
			    PP_CALL_NO)
			break;
	}
	return trial;
}
