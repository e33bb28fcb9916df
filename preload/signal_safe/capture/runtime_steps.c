#include "preload/signal_safe/capture/runtime_steps.h"

#include "preload/signal_safe/state/modules.h"

static pp_runtime_step_fn *_Atomic steps[PP_STEPPERS];

static enum pp_step ask_each(struct pp_walker *walker, struct pp_unwind_frame *frame,
			     struct pp_unwind_frame *caller_ret)
{
	enum pp_step result = PP_STEP_DECLINED;

	for (size_t i = 0; i < PP_STEPPERS && result == PP_STEP_DECLINED; i++) {
		pp_runtime_step_fn *step = steps[i];

		if (step)
			result = step(walker, frame, caller_ret);
	}
	return result;
}

void pp_runtime_step_enable(enum pp_stepper which, pp_runtime_step_fn *step)
{
	steps[which] = step;
	pp_own_unwinder.runtime_step = ask_each;
}
