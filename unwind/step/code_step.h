/* Steps through code that has no unwind table, each checked for leading to a credible caller. */
#ifndef PP_UNWIND_STEP_CODE_STEP_H
#define PP_UNWIND_STEP_CODE_STEP_H

#include "unwind/step/walker.h"

/* Step by a rule that came from reading the code, or failing that by the frame pointer. */
enum pp_step pp_code_step(struct pp_walker *walker, struct pp_rule rule,
			  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);

#endif
