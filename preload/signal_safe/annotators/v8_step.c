#include "preload/signal_safe/annotators/v8_step.h"

#include "preload/signal_safe/capture/runtime_steps.h"
#include "unwind/step/code_step.h"
#include "unwind/step/return_address.h"

static struct pp_v8_layout v8;

/* False if the frame is in an ELF object, and not in a built-in function. */
static bool open_code(struct pp_walker *walker, const struct pp_unwind_frame *frame,
		      struct pp_code_reader *code_ret)
{
	return pp_space_open_code(&walker->space, frame->avma, code_ret) &&
	       (!code_ret->is_in_object || frame->avma - v8.builtins_avma < v8.builtins_size);
}

/* In either copy of the built-in functions: both have the same offsets within a page. */
static bool is_in_baseline_prologue(const struct pp_code_reader *code, uint64_t pc)
{
	uint64_t start_avma = v8.builtins_avma + v8.prologue_offset;
	uint64_t offset = (pc - start_avma) % PP_LEAST_PAGE_BYTES;
	uint8_t own[32], first[sizeof(own)];

	return offset < v8.prologue_size &&
	       pp_memory_copy(code->memory, pc - offset, own, sizeof(own)) == sizeof(own) &&
	       pp_memory_copy(code->memory, start_avma, first, sizeof(first)) == sizeof(first) &&
	       __builtin_memcmp(own, first, sizeof(own)) == 0;
}

/* The caller has the frame that fp points at, unless `caller_flags` say that it too has none. */
static enum pp_step return_to(struct pp_walker *walker, struct pp_unwind_frame *frame,
			      uint64_t address, uint64_t sp, uint32_t caller_flags,
			      struct pp_unwind_frame *caller_ret)
{
	if (!pp_may_be_code(address) || !pp_is_return_address(walker, address))
		return PP_STEP_DECLINED;
	frame->flags |= PP_FRAME_NO_TABLE | PP_FRAME_NOT_REUSABLE;
	*caller_ret = (struct pp_unwind_frame){
		.avma = address - 1,
		.sp = PP_MAX(PP_MIN(sp, frame->fp), frame->sp),
		.fp = frame->fp,
		.flags = PP_FRAME_FP_KNOWN | PP_FRAME_SP_INEXACT | caller_flags,
	};
	return PP_STEP_MADE;
}

static enum pp_step step_by_record(struct pp_walker *walker, struct pp_unwind_frame *frame,
				   struct pp_unwind_frame *caller_ret)
{
	return pp_code_step(walker, pp_rule_by_frame_record(), frame, caller_ret);
}

static enum pp_step step_from_entry(struct pp_walker *walker, struct pp_unwind_frame *frame,
				    struct pp_unwind_frame *caller_ret)
{
	uint64_t address;

	if (PP_HAS_LINK_REGISTER)
		return return_to(walker, frame, pp_unwind_frame_link(frame), frame->sp, 0,
				 caller_ret);
	return pp_walker_load(walker, frame->sp, &address)
		       ? return_to(walker, frame, address, frame->sp + sizeof(address), 0,
				   caller_ret)
		       : PP_STEP_DECLINED;
}

/*
 * On x86-64, baseline code begins with a call of a routine that builds its frame for it. Until that
 * is done neither has one, and the frame that stands for the function gets PP_FRAME_RUNTIME_NOTE.
 */
static enum pp_step step_from_interrupted(struct pp_walker *walker, struct pp_unwind_frame *frame,
					  const struct pp_jit_range *jit,
					  struct pp_unwind_frame *caller_ret)
{
	struct pp_code_reader code;

	if (!open_code(walker, frame, &code))
		return PP_STEP_DECLINED;
	if (jit && pp_is_before_prologue(&code, jit->start_avma, frame->avma))
		return step_from_entry(walker, frame, caller_ret);
	struct pp_traced_return traced = pp_trace_return(&code, walker->first_regs, false);

	if (traced.finding == PP_TRACED_OWN_FRAME)
		return step_by_record(walker, frame, caller_ret);
	// Only built-in functions leave by indirect jumps.
	if (jit && traced.finding == PP_TRACED_JUMP)
		return PP_STEP_DECLINED;
	if (!PP_HAS_LINK_REGISTER && traced.finding == PP_TRACED_PROLOGUE &&
	    is_in_baseline_prologue(&code, frame->avma))
		return return_to(walker, frame,
				 pp_trace_return(&code, walker->first_regs, true).address,
				 traced.slot_avma, PP_FRAME_RUNTIME_NOTE, caller_ret);
	return return_to(walker, frame, traced.address, traced.slot_avma + sizeof(traced.address),
			 0, caller_ret);
}

/*
 * The deoptimizer's entry takes the optimized frame off the stack, which leaves fp under sp. Then
 * it pushes its Deoptimizer and calls C++. This gives that object's slot, and the sp before it.
 */
static bool find_deoptimizer(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			     uint64_t *slot_ret, uint64_t *top_ret)
{
	/* arm64 pushes it with padding. x86-64 then aligns the stack, and pushes the old sp. */
	if (PP_HAS_LINK_REGISTER) {
		enum { STACK_REACH = 1 << 20 };
		uint64_t word;

		/* An ordinary record at sp begins with a pointer into the stack. */
		*slot_ret = frame->sp;
		*top_ret = frame->sp + PP_STACK_ALIGNMENT;
		return pp_walker_load(walker, frame->sp, &word) && word != 0 &&
		       word - frame->sp > STACK_REACH;
	}
	if (!pp_walker_load(walker, frame->sp, slot_ret))
		return false;
	*top_ret = *slot_ret + sizeof(uint64_t);
	return frame->fp < *slot_ret && *slot_ret - frame->sp - 1 < PP_STACK_ALIGNMENT;
}

/* Among the fields of that object are the caller's sp, fp and return address, in this order. */
static enum pp_step step_from_deoptimizer(struct pp_walker *walker, struct pp_unwind_frame *frame,
					  struct pp_unwind_frame *caller_ret)
{
	enum { SEARCHED_WORDS = 48 };
	uint64_t slot, top, object, words[SEARCHED_WORDS];
	struct pp_code_reader code;

	if (!open_code(walker, frame, &code) || !find_deoptimizer(walker, frame, &slot, &top) ||
	    !pp_walker_load(walker, slot, &object))
		return PP_STEP_DECLINED;
	size_t count = pp_memory_copy(&walker->space.memory, object, words, sizeof(words)) /
		       sizeof(*words);

	for (const uint64_t *at = words; at + 3 <= words + count; at++) {
		if (at[0] - top <= (PP_HAS_LINK_REGISTER ? PP_STACK_ALIGNMENT : 0) &&
		    at[1] >= at[0] && pp_may_be_code(at[2]) &&
		    pp_is_return_address(walker, at[2])) {
			frame->flags |= PP_FRAME_NO_TABLE | PP_FRAME_NOT_REUSABLE;
			*caller_ret = (struct pp_unwind_frame){ .avma = at[2] - 1,
								.sp = at[0],
								.fp = at[1],
								.flags = PP_FRAME_FP_KNOWN |
									 PP_FRAME_SP_INEXACT };
			return PP_STEP_MADE;
		}
	}
	return PP_HAS_LINK_REGISTER && frame->fp >= frame->sp
		       ? PP_STEP_DECLINED
		       : pp_walker_stop(walker, PP_STOP_NO_RULE);
}

static enum pp_step step(struct pp_walker *walker, struct pp_unwind_frame *frame,
			 struct pp_unwind_frame *caller_ret)
{
	struct pp_jit_range jit;

	if (!(frame->flags & PP_FRAME_FP_KNOWN) || walker->method == PP_UNWIND_DWARF)
		return PP_STEP_DECLINED;
	if (frame->flags & PP_FRAME_RUNTIME_NOTE)
		return step_from_entry(walker, frame, caller_ret);
	bool is_registered = pp_jit_ranges_find(walker->space.jit, frame->avma, &jit);

	if (is_registered && jit.eh_frame.size > 0)
		return PP_STEP_DECLINED;
	if (frame == walker->new_frames) {
		bool is_function =
			is_registered && jit.end_avma - jit.start_avma != PP_V8_CONTINUATION_SIZE;

		return step_from_interrupted(walker, frame, is_function ? &jit : NULL, caller_ret);
	}
	if (frame->flags & PP_FRAME_EXACT_PC)
		return PP_STEP_DECLINED;
	// V8's generated code has a frame at each call, though baseline code shows no prologue.
	if (is_registered)
		return step_by_record(walker, frame, caller_ret);
	return frame->fp < frame->sp + PP_STACK_ALIGNMENT
		       ? step_from_deoptimizer(walker, frame, caller_ret)
		       : PP_STEP_DECLINED;
}

void pp_v8_step_enable(const struct pp_v8_layout *layout)
{
	v8 = *layout;
	pp_runtime_step_enable(PP_STEPPER_V8, step);
}
