/*
 * If the frame has a fixed size, its function's prologue shows how far fp is from sp. Otherwise,
 * as after alloca, the stack above sp is searched for the frame record. Stale records of earlier
 * calls lie there too, and lead to the root just as well. So for each candidate the call before
 * its return address is decoded, to see whether it can have led to this function.
 */
#include "unwind/step/fp_search.h"

#include "unwind/step/return_address.h"
#include "unwind/step/step.h"

enum {
	MAX_SEARCH_BYTES = 1 << 20,
	MAX_TRIALS = 64,    /* candidates from which a whole walk is tried */
	CHECKED_FRAMES = 8, /* how many calls are decoded in such a walk */
	MAX_PLT_HOPS = 4,
	MAX_TAIL_CALLEES = 12,
	MAX_SWEPT_INSTRUCTIONS = 8192,
};

/* Can a call have led to a function? PERHAPS if it is indirect, or cannot be followed. */
enum call_match { NO, PERHAPS, YES };

/* Where a call or jump goes, past any PLT entry. */
static bool destination(struct pp_address_space *space, struct pp_instruction instruction,
			uint64_t *avma_ret)
{
	struct pp_code_reader code;

	for (unsigned hops = 0; hops < MAX_PLT_HOPS; hops++) {
		*avma_ret = instruction.destination_avma;
		if (instruction.destination == PP_DESTINATION_UNKNOWN ||
		    (instruction.destination == PP_DESTINATION_IN_SLOT &&
		     !pp_memory_word(&space->memory, instruction.destination_avma, avma_ret)) ||
		    !pp_space_open_code(space, *avma_ret, &code))
			return false;
		if (!pp_code_is_stub(&code, *avma_ret, &instruction))
			return true;
	}
	return false;
}

/* The function that a call enters, and all that it can reach by tail calls. */
struct callee_set {
	struct pp_function_bounds function[MAX_TAIL_CALLEES];
	unsigned count;
	bool is_partial; /* there may be more */
};

static void add_callee(struct pp_address_space *space, struct callee_set *callees,
		       const struct pp_instruction *transfer)
{
	uint64_t avma = transfer->destination_avma;
	bool is_known = destination(space, *transfer, &avma);

	for (unsigned i = 0; is_known && i < callees->count; i++) {
		if (pp_bounds_hold(&callees->function[i], avma))
			return;
	}
	if (is_known && callees->count < MAX_TAIL_CALLEES &&
	    pp_space_find_function(space, avma, &callees->function[callees->count]))
		callees->count++;
	else
		callees->is_partial = true;
}

/* Add the destination of each jump that leaves `function`. */
static void add_tail_callees(struct pp_address_space *space, struct callee_set *callees,
			     const struct pp_function_bounds *function)
{
	struct pp_instruction instruction;
	uint64_t pc = function->start_avma;
	struct pp_code_reader code;

	pp_space_open_code(space, pc, &code);
	for (unsigned i = 0; pc < function->end_avma; i++, pc += instruction.length) {
		if (i == MAX_SWEPT_INSTRUCTIONS || !pp_code_decode(&code, pc, &instruction)) {
			callees->is_partial = true;
			return;
		}
		if ((instruction.effect == PP_DOES_JUMP || instruction.effect == PP_DOES_BRANCH) &&
		    !(instruction.destination == PP_DESTINATION_DIRECT &&
		      pp_bounds_hold(function, instruction.destination_avma)))
			add_callee(space, callees, &instruction);
	}
}

/* Does the call before `pc` lead to the function that holds `avma`? */
static enum call_match calls(struct pp_address_space *space, uint64_t pc, uint64_t avma)
{
	struct callee_set callees = { .count = 0 };
	struct pp_instruction call;
	struct pp_code_reader code;

	if (!pp_space_open_code(space, pc - 1, &code) || !pp_code_call_before(&code, pc, &call))
		return PERHAPS;
	add_callee(space, &callees, &call);
	for (unsigned i = 0; i < callees.count; i++) {
		if (pp_bounds_hold(&callees.function[i], avma))
			return YES;
		add_tail_callees(space, &callees, &callees.function[i]);
	}
	/* JITs patch their calls. */
	return callees.is_partial || !code.is_in_object ? PERHAPS : NO;
}

static enum pp_step step(struct pp_walker *walker, struct pp_unwind_frame *frame)
{
	struct pp_unwind_frame callee = *frame;

	return pp_step(walker, pp_step_cached_rule(walker, &callee), &callee, frame);
}

/* Step out of `frame` as if its fp were `fp`, and see whether the caller did call it. */
static enum call_match try_fp(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			      uint64_t fp, struct pp_unwind_frame *caller_ret)
{
	*caller_ret = *frame;
	caller_ret->fp = fp;
	caller_ret->flags |= PP_FRAME_FP_KNOWN;
	if (step(walker, caller_ret) != PP_STEP_MADE ||
	    !pp_is_return_address(walker, pp_unwind_frame_pc(caller_ret)))
		return NO;
	return calls(&walker->space, pp_unwind_frame_pc(caller_ret), frame->avma);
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
	return try_fp(walker, frame, *fp_ret, &caller) != NO;
}

/* The outcome of a walk from a candidate's caller. */
struct trial_walk {
	bool is_consistent; /* it reached the root, and no call on the way contradicts it */
	bool is_recursive;  /* it came to the searched function again */
	uint64_t root_sp;
};

static struct trial_walk try_walk(struct pp_walker *walker,
				  const struct pp_function_bounds *function,
				  struct pp_unwind_frame frame)
{
	struct trial_walk trial = { 0 };

	for (unsigned depth = 0; depth < PP_UNWIND_MAX_FRAMES; depth++) {
		uint64_t callee_avma = frame.avma;
		enum pp_step outcome;

		trial.is_recursive |= pp_bounds_hold(function, callee_avma);
		trial.root_sp = frame.sp;
		if ((outcome = step(walker, &frame)) != PP_STEP_MADE) {
			trial.is_consistent =
				outcome == PP_STEP_STOPPED && walker->stop == PP_STOP_ROOT;
			break;
		}
		if (depth < CHECKED_FRAMES && !(frame.flags & PP_FRAME_EXACT_PC) &&
		    calls(&walker->space, pp_unwind_frame_pc(&frame), callee_avma) == NO)
			break;
	}
	return trial;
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
		struct pp_indexed_object object;
		struct pp_jit_range jit;
		struct pp_unwind_frame caller;

		if (!pp_may_be_code(pc) || pc >> PP_ADDRESS_BITS ||
		    !(pp_space_find_object(&walker->space, pc, &object) ||
		      pp_jit_ranges_find(walker->space.jit, pc, &jit)))
			continue;
		enum call_match match = try_fp(walker, frame, fp, &caller);

		if (match == NO)
			continue;
		if (++trials > MAX_TRIALS)
			return false;
		struct trial_walk trial = try_walk(walker, function, caller);

		if (!trial.is_consistent)
			continue;
		if (trial.is_recursive || ++consistent > 1)
			return false;
		*fp_ret = fp;
		if (match == YES)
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
