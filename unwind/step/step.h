/*
 * One step of a walk, from a frame to its caller: finding the frame's rule, and following it.
 * The rule is sought first in the cache, then by the quick evaluator, and then by all other means.
 */
#ifndef PP_UNWIND_STEP_STEP_H
#define PP_UNWIND_STEP_STEP_H

#include "unwind/step/return_address.h"
#include "unwind/step/sp_search.h"
#include "unwind/step/walker.h"

/* The cached rule for a frame in an object, or one of kind PP_RULE_NONE. */
static inline struct pp_rule pp_step_cached_rule(const struct pp_walker *walker,
						 const struct pp_unwind_frame *frame)
{
	return pp_rule_cache_get(&walker->space.caches->rules, frame->avma,
				 pp_salt_for_frame(walker->salt, frame));
}

/* The rule for a frame whose object is cached and whose FDE is plain. Otherwise PP_RULE_NONE. */
struct pp_rule pp_step_quick_rule(struct pp_walker *walker, const struct pp_unwind_frame *frame);

/* The rule from either of those, for a frame that has made a call at `avma`. */
struct pp_rule pp_step_plain_rule_at(struct pp_walker *walker, uint64_t avma);

/* Step by a rule of kind PP_RULE_SP or PP_RULE_FP, as nearly all are. */
static inline enum pp_step pp_step_by_offset(struct pp_walker *walker, struct pp_rule rule,
					     struct pp_unwind_frame *frame,
					     struct pp_unwind_frame *caller_ret)
{
	if (pp_needs_sp_search(rule, frame) && rule.kind == PP_RULE_SP)
		return pp_step_by_sp_search(walker, rule, frame, caller_ret);
	enum pp_step step = pp_rule_apply(rule, rule.kind == PP_RULE_FP, &walker->space.memory,
					  frame, caller_ret, &walker->stop);

	if (PP_HAS_LINK_REGISTER && step == PP_STEP_STOPPED &&
	    pp_is_first_frame(walker, rule, frame))
		walker->stop = PP_STOP_ROOT;
	return step;
}

/*
 * Step by a rule of any kind; for PP_RULE_NONE, find one first. Notes in `frame` what the step
 * depended on. If it is not made, the walker's `stop` says why.
 */
enum pp_step pp_step(struct pp_walker *walker, struct pp_rule rule, struct pp_unwind_frame *frame,
		     struct pp_unwind_frame *caller_ret);

#endif
