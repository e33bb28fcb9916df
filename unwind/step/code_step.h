/* Steps through code that has no unwind table. For the unwinder's own files. */
#ifndef PP_UNWIND_STEP_CODE_STEP_H
#define PP_UNWIND_STEP_CODE_STEP_H

#include "unwind/lookup/object_cache.h"
#include "unwind/step/step.h"

/* The rule for a frame in `module` that no table is to be used for. */
struct pp_rule pp_code_rule_in_object(struct pp_walker *walker,
				      const struct pp_indexed_object *module,
				      const struct pp_unwind_frame *frame);

/* Was the frame started by makecontext? */
bool pp_code_is_context_start(struct pp_walker *walker, const struct pp_unwind_frame *frame);

/* The cached rule for a frame in JIT code, or one of kind PP_RULE_NONE. */
struct pp_rule pp_code_rule_cached(const struct pp_walker *walker,
				   const struct pp_unwind_frame *frame);

/* The rule for a frame that is in no object. PP_RULE_NONE if it is not in code either. */
struct pp_rule pp_code_rule_in_jit(struct pp_walker *walker, const struct pp_unwind_frame *frame);

/* Could a function return to `pc`? */
bool pp_is_return_address(struct pp_walker *walker, uint64_t pc);

/* Step by a rule that came from reading the code, or else by the frame pointer. */
enum pp_step pp_code_step(struct pp_walker *walker, struct pp_rule rule,
			  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);

#endif
