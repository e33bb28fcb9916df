/* One step of a walk, from a frame to its caller. For the unwinder's own files. */
#ifndef PP_UNWIND_STEP_STEP_H
#define PP_UNWIND_STEP_STEP_H

#include "unwind/lookup/rule_cache.h"

enum { PP_SP_BITS = 48, PP_LEAST_CODE_AVMA = 4096 };

enum pp_frame_flag {
	PP_FRAME_EXACT_PC =
		1, /* its address is the next instruction, not the last byte of a call */
	PP_FRAME_FP_KNOWN = 2,
	PP_FRAME_SP_INEXACT = 4, /* its sp may be too low: a JIT's callee may have moved it */
	/* The rest describe the step to its caller. */
	PP_FRAME_USES_FP = 8,
	PP_FRAME_NO_TABLE = 16,
	PP_FRAME_NOT_REUSABLE = 32, /* took more than the return address and the saved fp */
};

enum { PP_FRAME_STATE = PP_FRAME_EXACT_PC | PP_FRAME_FP_KNOWN | PP_FRAME_SP_INEXACT };

struct pp_unwind_frame {
	uint64_t avma, sp, fp;
	uint32_t flags;
	uint32_t fp_slot; /* as in the rule that led to its caller */
};

static inline uint64_t pp_unwind_frame_pc(const struct pp_unwind_frame *frame)
{
	return frame->avma + !(frame->flags & PP_FRAME_EXACT_PC);
}

struct pp_walker {
	struct pp_memory memory;
	enum pp_unwind_method method;
	uint64_t salt;
	uint64_t code_avma, code_size; /* of the object whose tables were last searched */
	enum pp_stop stop;	       /* why the latest step failed */
	/*
	 * The frames so far, innermost first, and the first one's registers. Those other than sp
	 * and fp are brought up to date only when a rule asks for them. NULL in a trial walk.
	 */
	const struct pp_unwind_frame *new_frames;
	const struct pp_regs *first_regs;
	const struct pp_unwind_frame *regs_frame; /* whose `regs` are; NULL until they are needed */
	struct pp_regs regs;
};

static inline uint64_t pp_salt_for_walk(uint32_t generation, enum pp_unwind_method method)
{
	return generation == 0 ? 0 : ((uint64_t)generation << 2 | method) * PP_GOLDEN_RATIO;
}

/* The salt of a frame's rule, if it lies in an object. */
static inline uint64_t pp_salt_for_frame(uint64_t walk_salt, const struct pp_unwind_frame *frame)
{
	return frame->flags & PP_FRAME_EXACT_PC ? -walk_salt : walk_salt;
}

enum pp_step {
	PP_STEP_MADE,
	PP_STEP_STOPPED,  /* see the walker's `stop` */
	PP_STEP_NEEDS_FP, /* stopped, but would go on if the frame's fp were known */
	PP_STEP_NOT_CODE, /* stopped, and the frame itself is not to be believed */
};

static inline enum pp_step pp_step_stop(struct pp_walker *walker, enum pp_stop stop)
{
	walker->stop = stop;
	return PP_STEP_STOPPED;
}

static inline bool pp_step_load(struct pp_walker *walker, uint64_t avma, uint64_t *word_ret)
{
	return __builtin_expect(pp_view_word(&walker->memory.target->stack, avma, word_ret), 1) ||
	       pp_memory_word(&walker->memory, avma, word_ret);
}

/* Step by a rule that counts from sp, or from fp, and note in `frame` what was done. */
static inline enum pp_step pp_step_by_offset(struct pp_walker *walker, struct pp_rule rule,
					     bool from_fp, struct pp_unwind_frame *frame,
					     struct pp_unwind_frame *caller_ret)
{
	uint64_t cfa = (from_fp ? frame->fp : frame->sp) + rule.cfa_offset;
	uint32_t fp_known = frame->flags & PP_FRAME_FP_KNOWN;
	uint64_t pc, fp = frame->fp;

	if (from_fp && !fp_known) {
		walker->stop = PP_STOP_BAD_RULE;
		return PP_STEP_NEEDS_FP;
	}
	if (cfa <= frame->sp)
		return pp_step_stop(walker, PP_STOP_NO_ADVANCE);
	if (cfa >> PP_SP_BITS || !pp_step_load(walker, cfa - 8, &pc))
		return pp_step_stop(walker, PP_STOP_OFF_STACK);
	if (pc < PP_LEAST_CODE_AVMA || pc >> PP_FRAME_KIND_SHIFT)
		return pp_step_stop(walker, PP_STOP_NO_RULE);
	if (rule.fp_slot != PP_FP_UNCHANGED) {
		if (!pp_step_load(walker, cfa - 8 * (uint64_t)rule.fp_slot, &fp))
			return pp_step_stop(walker, PP_STOP_OFF_STACK);
		fp_known = PP_FRAME_FP_KNOWN;
	}
	frame->fp_slot = rule.fp_slot;
	frame->flags |= from_fp ? PP_FRAME_USES_FP : 0;
	*caller_ret = (struct pp_unwind_frame){ pc - 1, cfa, fp, fp_known, 0 };
	return PP_STEP_MADE;
}

static inline struct pp_rule pp_step_cached_rule(const struct pp_walker *walker,
						 const struct pp_unwind_frame *frame)
{
	return pp_rule_cache_get(frame->avma, pp_salt_for_frame(walker->salt, frame));
}

/* The rule for a frame that has none cached, if it is quickly found. Otherwise PP_RULE_NONE. */
struct pp_rule pp_step_quick_rule(struct pp_walker *walker, const struct pp_unwind_frame *frame);

/* Step by whatever means the frame needs. `rule` is its cached one, or of kind PP_RULE_NONE. */
enum pp_step pp_step(struct pp_walker *walker, struct pp_rule rule, struct pp_unwind_frame *frame,
		     struct pp_unwind_frame *caller_ret);

#endif
