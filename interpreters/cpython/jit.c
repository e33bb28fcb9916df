/*
 * The traces of 3.13 use the frame pointer for data, and end in indirect jumps, so neither it nor
 * their code shows their caller. But the evaluator calls each through a trampoline that saves the
 * frame pointer first, and both frames are small: too small to hold a stale return address of an
 * inner call of the evaluator. The frames of other JITs do hold those, but have no trampoline.
 * Later versions keep a frame pointer.
 */
#include "interpreters/cpython/jit.h"

#include "interpreters/arch/arch.h"
#include "interpreters/cpython/layout.h"
#include "unwind/step/return_address.h"
#include "unwind/step/step.h"

enum { MAX_FRAMES_BYTES = 256 };

/* The call is in the evaluator's cold part, which has no symbol, but the same frame. */
static bool is_in_evaluator(struct pp_interpreter *interpreter, struct pp_walker *walker,
			    uint64_t avma)
{
	struct pp_extent evaluator = pp_cpython_of(interpreter)->evaluator;

	if (avma - interpreter->object.avma >= interpreter->object.size)
		return false;
	struct pp_rule own = pp_step_plain_rule_at(walker, avma);
	struct pp_rule hot = pp_step_plain_rule_at(walker, evaluator.avma + evaluator.size / 2);

	return avma - evaluator.avma < evaluator.size ||
	       (own.kind == PP_RULE_SP && hot.kind == PP_RULE_SP &&
		own.cfa_offset == hot.cfa_offset);
}

/* Whether `slot` has the return address of a trampoline that has called the frame's code. */
static bool is_of_trampoline(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			     uint64_t slot)
{
	uint64_t word;

	return slot >= frame->sp + PP_CPYTHON_TRAMPOLINE_BYTES &&
	       pp_walker_load(walker, slot - PP_CPYTHON_TRAMPOLINE_BYTES, &word) &&
	       pp_follows_call(walker, word);
}

enum pp_step pp_cpython_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			     struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret)
{
	const struct pp_cpython *python = pp_cpython_of(interpreter);
	uint64_t slot, word;
	struct pp_indexed_object object;
	struct pp_jit_range announced;

	if (python->layout.minor != 13 || PP_CPYTHON_TRAMPOLINE_BYTES == 0 ||
	    pp_space_find_object(&walker->space, frame->avma, &object) ||
	    pp_jit_ranges_find(walker->space.jit, frame->avma, &announced))
		return PP_STEP_DECLINED;
	if (!pp_find_return_to_object(walker, frame, MAX_FRAMES_BYTES, &slot, &word) ||
	    !is_of_trampoline(walker, frame, slot) ||
	    !is_in_evaluator(interpreter, walker, word - 1))
		return PP_STEP_DECLINED;
	return pp_step_by_return_slot(walker, slot, true, frame, caller_ret);
}
