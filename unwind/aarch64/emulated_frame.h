/*
 * What a run of instructions does to sp, fp and lr, in terms of the values that they had where it
 * began. Async-signal-safe; the instructions may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_EMULATED_FRAME_H
#define PP_UNWIND_AARCH64_EMULATED_FRAME_H

#include <stdbool.h>

#include "unwind/model/instruction.h"

enum pp_value_base {
	PP_VALUE_UNKNOWN,
	PP_VALUE_CONSTANT,   /* offset */
	PP_VALUE_SP,	     /* sp + offset */
	PP_VALUE_FP,	     /* fp + offset */
	PP_VALUE_LR,	     /* lr */
	PP_VALUE_WORD_AT_SP, /* *(sp + offset) */
	PP_VALUE_WORD_AT_FP, /* *(fp + offset) */
	PP_VALUE_AFTER_CALL, /* what a call on the way has left in lr */
};

struct pp_value {
	int32_t offset;
	enum pp_value_base base;
};

/* The latest store of fp or of lr. */
struct pp_saved_value {
	struct pp_value address, value;
};

struct pp_emulated_frame {
	struct pp_value sp, fp, lr;
	struct pp_saved_value saved_fp, saved_lr;
	/*
	 * One more register is followed, which may hold the size of a large frame or a copy of lr.
	 */
	struct pp_value scratch;
	uint8_t scratch_reg;
};

struct pp_emulated_frame pp_emulated_frame_begin(void);

/* All that an instruction does but its change to the flow of control. */
void pp_emulated_frame_run(struct pp_emulated_frame *frame, const struct pp_instruction *at);

struct pp_value pp_emulated_frame_get(const struct pp_emulated_frame *frame, unsigned reg);

static inline bool pp_value_is_address(struct pp_value value)
{
	return value.base == PP_VALUE_SP || value.base == PP_VALUE_FP;
}

static inline bool pp_value_is(struct pp_value value, enum pp_value_base base, int32_t offset)
{
	return value.base == base && value.offset == offset;
}

#endif
