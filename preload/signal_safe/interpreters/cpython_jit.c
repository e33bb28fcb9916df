/*
 * The traces of 3.13 use the frame pointer for data, and end in indirect jumps, so neither it nor
 * their code shows their caller. But the evaluator calls each through a trampoline that saves the
 * frame pointer first, and both frames are small: too small to hold a stale return address of an
 * inner call of the evaluator. The frames of other JITs do hold those, but have no trampoline.
 * Later versions keep a frame pointer.
 */
#include "preload/signal_safe/interpreters/cpython_jit.h"

#include "preload/signal_safe/interpreters/cpython_layout.h"
#include "unwind/step/return_address.h"
#include "unwind/step/step.h"

/* The trampoline's frame has a return address, six saved registers and padding. */
enum { MAX_FRAMES_BYTES = 256, TRAMPOLINE_FRAME_BYTES = 64 };

static struct pp_rule rule_at(struct pp_walker *walker, uint64_t avma)
{
	const struct pp_unwind_frame frame = { .avma = avma };
	struct pp_rule rule = pp_step_cached_rule(walker, &frame);

	return rule.kind != PP_RULE_NONE ? rule : pp_step_quick_rule(walker, &frame);
}

/* The call is in the evaluator's cold part, which has no symbol, but the same frame. */
static bool is_in_evaluator(struct pp_interpreter *interpreter, struct pp_walker *walker,
			    uint64_t avma)
{
	struct pp_extent evaluator = pp_cpython_of(interpreter)->evaluator;

	if (avma - interpreter->object.avma >= interpreter->object.size)
		return false;
	struct pp_rule own = rule_at(walker, avma);
	struct pp_rule hot = rule_at(walker, evaluator.avma + evaluator.size / 2);

	return avma - evaluator.avma < evaluator.size ||
	       (own.kind == PP_RULE_SP && hot.kind == PP_RULE_SP &&
		own.cfa_offset == hot.cfa_offset);
}

/* Whether `slot` has the return address of a trampoline that has called the frame's code. */
static bool is_of_trampoline(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			     uint64_t slot)
{
	uint64_t word;

	return slot - frame->sp >= TRAMPOLINE_FRAME_BYTES &&
	       pp_walker_load(walker, slot - TRAMPOLINE_FRAME_BYTES, &word) &&
	       pp_follows_call(walker, word);
}

enum pp_step pp_cpython_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			     struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	const struct pp_cpython *python = pp_cpython_of(interpreter);
	uint64_t slot = pp_next_return_slot(frame->sp), word;
	struct pp_indexed_object object;
	struct pp_jit_range announced;
	enum pp_stop stop;

	if (python->layout.minor != 13 ||
	    pp_space_find_object(&walker->space, frame->avma, &object) ||
	    pp_jit_ranges_find(walker->space.jit, frame->avma, &announced))
		return PP_STEP_DECLINED;
	for (;; slot += PP_STACK_ALIGNMENT) {
		if (slot - frame->sp > MAX_FRAMES_BYTES || !pp_walker_load(walker, slot, &word))
			return PP_STEP_DECLINED;
		if (pp_space_find_object(&walker->space, word, &object) &&
		    pp_follows_call(walker, word))
			break;
	}
	if (!is_of_trampoline(walker, frame, slot) ||
	    !is_in_evaluator(interpreter, walker, word - 1))
		return PP_STEP_DECLINED;
	struct pp_rule rule = { .kind = PP_RULE_SP,
				.cfa_offset = (int32_t)(slot + sizeof(word) - frame->sp),
				.fp_slot = PP_FP_IN_RECORD };

	frame->flags |= PP_FRAME_NOT_REUSABLE;
	return pp_rule_apply(rule, false, &walker->space.memory, frame, caller_ret, &stop) ==
			       PP_STEP_MADE
		       ? PP_STEP_MADE
		       : PP_STEP_DECLINED;
}
