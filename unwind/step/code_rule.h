/* Finding the rule for a frame in JIT code, or in an object's code that has no unwind table. */
#ifndef PP_UNWIND_STEP_CODE_RULE_H
#define PP_UNWIND_STEP_CODE_RULE_H

#include "unwind/step/walker.h"

/* The rule for a frame in `object`, from its code alone. PP_RULE_NONE if it is not in code. */
struct pp_rule pp_code_rule_in_object(struct pp_walker *walker, const struct pp_object *object,
				      const struct pp_unwind_frame *frame);

/* Is the frame's pc where a fiber's first function returns to? */
bool pp_code_is_context_start(struct pp_walker *walker, const struct pp_unwind_frame *frame);

/* The cached rule for a frame in JIT code, or one of kind PP_RULE_NONE. */
struct pp_rule pp_code_rule_cached(const struct pp_walker *walker,
				   const struct pp_unwind_frame *frame);

/* Find and cache the rule for a frame that is in no object. PP_RULE_NONE if it is not in code. */
struct pp_rule pp_code_rule_in_jit(struct pp_walker *walker, const struct pp_unwind_frame *frame);

#endif
