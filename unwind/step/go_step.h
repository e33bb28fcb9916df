/*
 * Rules and steps for Go code, from the table that every Go binary has. Most frames get a plain
 * rule. The few functions of the runtime that change stacks, or are entered without a call, get
 * PP_RULE_GO and a step of their own.
 */
#ifndef PP_UNWIND_STEP_GO_STEP_H
#define PP_UNWIND_STEP_GO_STEP_H

#include "unwind/step/walker.h"

/*
 * The rule for a frame in `object`. PP_RULE_NONE if that is no Go code, and PP_RULE_UNKNOWN for
 * assembly that makes its frame by hand, which no table describes.
 */
struct pp_rule pp_go_rule(struct pp_walker *walker, const struct pp_object *object,
			  const struct pp_unwind_frame *frame);

/*
 * Step by PP_RULE_GO. The caller's stack is seldom the one at sp: if the target does not have it,
 * or the runtime's structures that lead there, the reason is PP_STOP_OFF_STACK.
 */
enum pp_step pp_go_step(struct pp_walker *walker, struct pp_unwind_frame *frame,
			struct pp_unwind_frame *caller_ret);

#endif
