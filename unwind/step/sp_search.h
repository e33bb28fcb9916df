/*
 * The step out of a frame whose sp is only a lower bound, by a rule that counts from sp. That is
 * the lot of the frame after a step by a frame record, on a CPU where a record does not end its
 * frame. Async-signal-safe.
 */
#ifndef PP_UNWIND_STEP_SP_SEARCH_H
#define PP_UNWIND_STEP_SP_SEARCH_H

#include "unwind/step/walker.h"

static inline bool pp_needs_sp_search(struct pp_rule rule, const struct pp_unwind_frame *frame)
{
	return !PP_RECORD_ENDS_FRAME && (frame->flags & PP_FRAME_SP_INEXACT) &&
	       pp_slot_has_return(rule.fp_slot);
}

/* The contract is that of pp_step. The caller's sp is exact. */
enum pp_step pp_step_by_sp_search(struct pp_walker *walker, struct pp_rule rule,
				  struct pp_unwind_frame *frame,
				  struct pp_unwind_frame *caller_ret);

#endif
