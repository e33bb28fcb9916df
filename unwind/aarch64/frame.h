/*
 * A stack frame on arm64, and the step from it to its caller by a rule. rule.h draws the stack.
 * Async-signal-safe. Registers and stack contents may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_FRAME_H
#define PP_UNWIND_AARCH64_FRAME_H

#include "format/stream/stream.h"
#include "unwind/aarch64/regs.h"
#include "unwind/aarch64/rule.h"
#include "unwind/memory/target.h"
#include "unwind/model/frame_state.h"

/* Linux gives a process no higher addresses unless it asks for them, even where 52 bits work. */
enum { PP_ADDRESS_BITS = 48 };

/* Every instruction has four bytes, and is aligned. */
enum { PP_INSTRUCTION_ALIGNMENT = 4 };

/* The CPU faults on a load through an sp that is not aligned to this. */
enum { PP_STACK_ALIGNMENT = 16 };

/* A frame record: the caller's fp, and after it the return address. */
enum { PP_RECORD_BYTES = 16, PP_RECORD_RETURN_OFFSET = 8 };

/* Whether the caller's sp is as a rule just above the record. */
enum { PP_RECORD_ENDS_FRAME = false };

/* All the registers that most steps need. */
struct pp_unwind_frame {
	uint64_t avma; /* inside an instruction: see PP_FRAME_EXACT_PC */
	uint64_t sp, fp;
	uint32_t flags;	  /* enum pp_frame_flag */
	uint32_t fp_slot; /* that of the rule that led to its caller */
	/* 0 if unknown. A call overwrites it, so as a rule only an interrupted frame has it. */
	uint64_t lr;
};

/* A pointer to data without its top byte, which the CPU ignores and in which MTE keeps a tag. */
static inline uint64_t pp_data_address(uint64_t pointer)
{
	return pointer << 8 >> 8;
}

/*
 * The address that a saved return address stands for. With pointer authentication, the bits that
 * addresses do not use hold a signature. How many those are depends on the kernel, and is the same
 * in all processes. xpaclri clears just those, for either key, and does nothing on an older CPU.
 */
static inline uint64_t pp_code_address(uint64_t saved)
{
	register uint64_t lr __asm__("x30") = saved;

	__asm__("hint #7 // xpaclri" : "+r"(lr));
	return lr;
}

/* The frame at `avma` with the sp and fp of `regs`, and with their lr if `is_exact`. */
static inline struct pp_unwind_frame pp_unwind_frame_at(uint64_t avma, bool is_exact,
							const struct pp_regs *regs)
{
	return (struct pp_unwind_frame){
		.avma = avma,
		.sp = pp_data_address(regs->value[PP_REG_SP]),
		.fp = pp_data_address(regs->value[PP_REG_FP]),
		.flags = (is_exact ? PP_FRAME_EXACT_PC : 0) |
			 (pp_regs_has(regs, PP_REG_FP) ? PP_FRAME_FP_KNOWN : 0),
		.lr = is_exact && pp_regs_has(regs, PP_REG_LR) ? regs->value[PP_REG_LR] : 0,
	};
}

/* The innermost frame of a walk. */
static inline struct pp_unwind_frame pp_unwind_frame_first(uint64_t pc, const struct pp_regs *regs,
							   struct pp_memory *memory)
{
	struct pp_unwind_frame frame = pp_unwind_frame_at(pc, true, regs);

	if (regs->bytes_to_caller > 0 && pp_memory_stack_word(memory, frame.sp, &frame.lr))
		frame.sp += regs->bytes_to_caller;
	return frame;
}

/* What the frame has in its link register, or 0. */
static inline uint64_t pp_unwind_frame_link(const struct pp_unwind_frame *frame)
{
	return pp_code_address(frame->lr);
}

static inline void pp_unwind_frame_set_link(struct pp_unwind_frame *frame, uint64_t pc)
{
	frame->lr = pc;
}

/* Where the frame will go on running. */
static inline uint64_t pp_unwind_frame_pc(const struct pp_unwind_frame *frame)
{
	return frame->avma + !(frame->flags & PP_FRAME_EXACT_PC);
}

/* Nothing is mapped in the first page, and a recorded frame has no room for the top byte. */
static inline bool pp_may_be_code(uint64_t pc)
{
	return pc >= PP_LEAST_PAGE_BYTES && pc >> PP_FRAME_KIND_SHIFT == 0 &&
	       pc % PP_INSTRUCTION_ALIGNMENT == 0;
}

/* Where a frame with this CFA and fp_slot has its return address, if it has saved that. */
static inline uint64_t pp_saved_return_avma(uint64_t cfa, uint32_t fp_slot)
{
	return cfa - 8 * (uint64_t)(fp_slot >> PP_SLOT_WORDS_SHIFT);
}

/* The same for its caller's fp. */
static inline uint64_t pp_saved_fp_avma(uint64_t cfa, uint32_t fp_slot)
{
	return pp_saved_return_avma(cfa, fp_slot) - 8;
}

/*
 * The first place from the aligned word at `avma` up where an aligned frame record has its return
 * address. The others follow every PP_STACK_ALIGNMENT bytes.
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
	uint32_t caller_flags =
		frame->flags & (PP_FRAME_FP_KNOWN | (from_fp ? 0 : PP_FRAME_SP_INEXACT));
	uint64_t pc = frame->lr, fp = frame->fp;
	bool is_in_lr = !pp_slot_has_return(rule.fp_slot);

	if (from_fp && !(frame->flags & PP_FRAME_FP_KNOWN)) {
		*stop_ret = PP_STOP_BAD_RULE;
		return PP_STEP_NEEDS_FP;
	}
	if (is_in_lr && pc == 0 && !(frame->flags & PP_FRAME_EXACT_PC)) {
		*stop_ret = PP_STOP_BAD_RULE;
		return PP_STEP_STOPPED;
	}
	/* Only a function that has its return address in lr can do without a frame. */
	if (cfa < frame->sp || (cfa == frame->sp && !is_in_lr)) {
		*stop_ret = PP_STOP_NO_ADVANCE;
		return PP_STEP_STOPPED;
	}
	if (cfa >> PP_ADDRESS_BITS ||
	    (!is_in_lr &&
	     !pp_memory_stack_word(memory, pp_saved_return_avma(cfa, rule.fp_slot), &pc))) {
		*stop_ret = PP_STOP_OFF_STACK;
		return PP_STEP_STOPPED;
	}
	bool lacks_link = is_in_lr && pc == 0;

	pc = pp_code_address(pc);
	if (!pp_may_be_code(pc) && !lacks_link) {
		*stop_ret = PP_STOP_NO_RULE;
		return PP_STEP_STOPPED;
	}
	if (pp_slot_has_fp(rule.fp_slot)) {
		uint64_t saved_avma = pp_saved_fp_avma(cfa, rule.fp_slot);

		/* Go saves it under sp, where perf copies nothing. */
		if (pp_memory_stack_word(memory, saved_avma, &fp)) {
			caller_flags |= PP_FRAME_FP_KNOWN;
		} else if (saved_avma < frame->sp) {
			caller_flags &= ~PP_FRAME_FP_KNOWN;
		} else {
			*stop_ret = PP_STOP_OFF_STACK;
			return PP_STEP_STOPPED;
		}
	}
	frame->fp_slot = rule.fp_slot;
	frame->flags |= (from_fp ? PP_FRAME_USES_FP : 0) | (is_in_lr ? PP_FRAME_NOT_REUSABLE : 0);
	*caller_ret =
		(struct pp_unwind_frame){ pc - 1, cfa, pp_data_address(fp), caller_flags, 0, 0 };
	if (!lacks_link)
		return PP_STEP_MADE;
	*stop_ret = PP_STOP_BAD_RULE;
	return PP_STEP_NEEDS_LINK;
}

#endif
