/*
 * If the frame has a fixed size, its function's prologue shows how far fp is from sp. Otherwise,
 * as after alloca, the stack above sp is searched for the frame record. Stale records of earlier
 * calls lie there too, and lead to the root just as well. So for each candidate the call before
 * its return address is decoded, to see whether it can have led to this function.
 */
#include "unwind/step/fp_search.h"

#include "unwind/step/call_graph.h"
#include "unwind/step/return_address.h"
#include "unwind/step/trial_walk.h"

enum {
	MAX_SEARCH_BYTES = 1 << 20,
	MAX_TRIALS = 64, /* candidates from which a whole walk is tried */
};

/* Step out of `frame` as if its fp were `fp`, and see whether the caller did call it. */
static enum pp_call_match try_fp(struct pp_walker *walker, const struct pp_unwind_frame *frame,
				 uint64_t fp, struct pp_unwind_frame *caller_ret)
{
	*caller_ret = *frame;
	caller_ret->fp = fp;
	caller_ret->flags |= PP_FRAME_FP_KNOWN;
	if (pp_trial_step(walker, caller_ret) != PP_STEP_MADE ||
	    !pp_is_return_address(walker, pp_unwind_frame_pc(caller_ret)))
		return PP_CALL_NO;
	return pp_call_leads_to(&walker->space, pp_unwind_frame_pc(caller_ret), frame->avma);
}

static bool fp_from_prologue(struct pp_walker *walker, const struct pp_function_bounds *function,
			     const struct pp_unwind_frame *frame, uint64_t *fp_ret)
{
	struct pp_frame_layout layout;
	struct pp_unwind_frame caller;
	struct pp_code_reader code;

	if (!pp_space_open_code(&walker->space, frame->avma, &code) ||
	    !pp_emulate_from_start(&code, function, pp_unwind_frame_pc(frame), &layout) ||
	    !layout.has_fp)
		return false;
	*fp_ret = frame->sp + layout.fp_offset;
	return try_fp(walker, frame, *fp_ret, &caller) != PP_CALL_NO;
}

/*
 * Of the candidates whose walk is consistent, going up the stack: take the first if its call is
 * known to lead here, and otherwise only if there is no second. Give up if the function is
 * recursive, since the record of an earlier, deeper call then looks just like a live one.
 */
static bool fp_from_stack(struct pp_walker *walker, const struct pp_function_bounds *function,
			  const struct pp_unwind_frame *frame, uint64_t *fp_ret)
{
	uint64_t end = frame->sp + MAX_SEARCH_BYTES, saved;
	unsigned trials = 0, consistent = 0;

	for (uint64_t fp = (frame->sp + PP_STACK_ALIGNMENT - 1) & -(uint64_t)PP_STACK_ALIGNMENT;
	     fp < end && pp_walker_load(walker, fp + PP_RECORD_RETURN_OFFSET, &saved);
	     fp += PP_STACK_ALIGNMENT) {
		uint64_t pc = pp_code_address(saved);
		struct pp_unwind_frame caller;

		if (!pp_is_known_code(walker, pc))
			continue;
		enum pp_call_match match = try_fp(walker, frame, fp, &caller);

		if (match == PP_CALL_NO)
			continue;
		if (++trials > MAX_TRIALS)
			return false;
		struct pp_trial_walk trial = pp_trial_walk(walker, function, caller, NULL);

		if (!trial.is_consistent)
			continue;
		if (trial.is_recursive || ++consistent > 1)
			return false;
		*fp_ret = fp;
		if (match == PP_CALL_YES)
			return true;
		/* A second candidate would have to lie under the root frame. */
		if (trial.root_sp - PP_RECORD_BYTES < end)
			end = trial.root_sp - PP_RECORD_BYTES;
	}
	return consistent == 1;
}

PP_RARE bool pp_fp_search(struct pp_walker *walker, struct pp_unwind_frame *frame)
{
	const struct pp_unwind_frame *new_frames = walker->new_frames;
	enum pp_stop stop = walker->stop;
	struct pp_function_bounds function;
	uint64_t fp = 0;

	walker->new_frames = NULL;
	bool is_found = pp_space_find_function(&walker->space, frame->avma, &function) &&
			(fp_from_prologue(walker, &function, frame, &fp) ||
			 fp_from_stack(walker, &function, frame, &fp));

	walker->new_frames = new_frames;
	walker->stop = stop;
	if (is_found) {
		frame->fp = fp;
		frame->flags |= PP_FRAME_FP_KNOWN;
	}
	return is_found;
}
