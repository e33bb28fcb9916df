/*
 * A stack frame on x86-64, and the step from it to its caller by a rule. rule.h draws the stack.
 * Async-signal-safe. Registers and stack contents may be garbage.
 */
#ifndef PP_UNWIND_X86_64_FRAME_H
#define PP_UNWIND_X86_64_FRAME_H

#include "format/stream/stream.h"
#include "unwind/memory/target.h"
#include "unwind/model/frame_state.h"
#include "unwind/x86_64/regs.h"
#include "unwind/x86_64/rule.h"

/* Linux gives a process no higher addresses unless it asks for them, even with 5-level paging. */
enum { PP_ADDRESS_BITS = 48 };

enum { PP_INSTRUCTION_ALIGNMENT = 1 };

/* The psABI has sp aligned to 16 at each call, and so each CFA and frame record is aligned too. */
enum { PP_STACK_ALIGNMENT = 16 };

/* A frame record: the caller's fp, and after it the return address. */
enum { PP_RECORD_BYTES = 16, PP_RECORD_RETURN_OFFSET = 8 };

/* Whether the caller's sp is as a rule just above the record. */
enum { PP_RECORD_ENDS_FRAME = true };

/* All the registers that most steps need. */
struct pp_unwind_frame {
	uint64_t avma; /* inside an instruction: see PP_FRAME_EXACT_PC */
	uint64_t sp, fp;
	uint32_t flags;	  /* enum pp_frame_flag */
	uint32_t fp_slot; /* that of the rule that led to its caller; it fits a byte */
};

/* The frame at `avma` with the sp and fp of `regs`. */
static inline struct pp_unwind_frame pp_unwind_frame_at(uint64_t avma, bool is_exact,
							const struct pp_regs *regs)
{
	return (struct pp_unwind_frame){
		.avma = avma,
		.sp = regs->value[PP_REG_SP],
		.fp = regs->value[PP_REG_FP],
		.flags = (is_exact ? PP_FRAME_EXACT_PC : 0) |
			 (pp_regs_has(regs, PP_REG_FP) ? PP_FRAME_FP_KNOWN : 0),
	};
}

/* The innermost frame of a walk. */
static inline struct pp_unwind_frame pp_unwind_frame_first(uint64_t pc, const struct pp_regs *regs,
							   struct pp_memory *memory
							   __attribute__((unused)))
{
	return pp_unwind_frame_at(pc, true, regs);
}

/* What the frame has in its link register, or 0. x86-64 has none. */
static inline uint64_t pp_unwind_frame_link(const struct pp_unwind_frame *frame
					    __attribute__((unused)))
{
	return 0;
}

static inline void pp_unwind_frame_set_link(struct pp_unwind_frame *frame __attribute__((unused)),
					    uint64_t pc __attribute__((unused)))
{
}

/* Where the frame will go on running. */
static inline uint64_t pp_unwind_frame_pc(const struct pp_unwind_frame *frame)
{
	return frame->avma + !(frame->flags & PP_FRAME_EXACT_PC);
}

/* The address that a saved return address stands for. x86-64 saves it as it is. */
static inline uint64_t pp_code_address(uint64_t saved)
{
	return saved;
}

/* Nothing is mapped in the first page, and a recorded frame has no room for the top byte. */
static inline bool pp_may_be_code(uint64_t avma)
{
	return avma >= PP_LEAST_PAGE_BYTES && avma >> PP_FRAME_KIND_SHIFT == 0;
}

/* Where a frame with this CFA and fp_slot has its return address. */
static inline uint64_t pp_saved_return_avma(uint64_t cfa, uint32_t fp_slot __attribute__((unused)))
{
	return cfa - 8;
}

/* Where it has its caller's fp, unless fp_slot is PP_FP_UNCHANGED. */
static inline uint64_t pp_saved_fp_avma(uint64_t cfa, uint32_t fp_slot)
{
	return cfa - 8 * (uint64_t)fp_slot;
}

/*
 * The first place from the aligned word at `avma` up where a call with an aligned stack leaves its
 * return address. The others follow every PP_STACK_ALIGNMENT bytes.
 */
static inline uint64_t pp_next_return_slot(uint64_t avma)
{
	return avma | 8;
}

/*
 * Step by a rule whose CFA counts from fp, or else from sp, and note in `frame` what the step
 * depended on. If it is not made, `*stop_ret` says why.
 */
static inline enum pp_step pp_rule_apply(struct pp_rule rule, bool from_fp,
					 struct pp_memory *memory, struct pp_unwind_frame *frame,
					 struct pp_unwind_frame *caller_ret, enum pp_stop *stop_ret)
{
	uint64_t cfa = (from_fp ? frame->fp : frame->sp) + rule.cfa_offset;
	uint32_t fp_known = frame->flags & PP_FRAME_FP_KNOWN;
	uint64_t pc, fp = frame->fp;

	if (from_fp && !fp_known) {
		*stop_ret = PP_STOP_BAD_RULE;
		return PP_STEP_NEEDS_FP;
	}
	/* Every frame holds at least its return address. */
	if (cfa <= frame->sp) {
		*stop_ret = PP_STOP_NO_ADVANCE;
		return PP_STEP_STOPPED;
	}
	if (cfa >> PP_ADDRESS_BITS ||
	    !pp_memory_stack_word(memory, pp_saved_return_avma(cfa, rule.fp_slot), &pc)) {
		*stop_ret = PP_STOP_OFF_STACK;
		return PP_STEP_STOPPED;
	}
	if (!pp_may_be_code(pc)) {
		*stop_ret = PP_STOP_NO_RULE;
		return PP_STEP_STOPPED;
	}
	if (rule.fp_slot != PP_FP_UNCHANGED) {
		uint64_t saved_avma = pp_saved_fp_avma(cfa, rule.fp_slot);

		/* perf copies nothing below sp, where a slot lies once it has been popped. */
		if (pp_memory_stack_word(memory, saved_avma, &fp)) {
			fp_known = PP_FRAME_FP_KNOWN;
		} else if (saved_avma < frame->sp) {
			rule.fp_slot = PP_FP_UNCHANGED;
		} else {
			*stop_ret = PP_STOP_OFF_STACK;
			return PP_STEP_STOPPED;
		}
	}
	frame->fp_slot = rule.fp_slot;
	frame->flags |= from_fp ? PP_FRAME_USES_FP : 0;
	*caller_ret = (struct pp_unwind_frame){ pc - 1, cfa, fp, fp_known, 0 };
	return PP_STEP_MADE;
}

#endif
