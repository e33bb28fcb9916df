/*
 * The shape of a frame that has no unwind table, found by emulating its function's instructions
 * as far as they touch sp, fp and lr. Nothing is run, and the stack is not read.
 * Async-signal-safe, and bounded; the code may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_EMULATOR_H
#define PP_UNWIND_AARCH64_EMULATOR_H

#include "unwind/aarch64/rule.h"
#include "unwind/memory/code_reader.h"

/*
 * Follow up to `budget` instructions forward from `pc`, in search of a return. `follows_call` says
 * that `pc` is a return address. The rule is PP_RULE_CODE_SP, PP_RULE_CODE_FP or tentative. It
 * takes the return address from lr only if the code ahead does.
 */
struct pp_rule pp_emulate_to_return(const struct pp_code_reader *code, uint64_t pc,
				    bool follows_call, unsigned budget);

/* A frame at some instruction, as its function has built it up to there. */
struct pp_frame_layout {
	/* PP_RULE_CODE_SP or PP_RULE_FRAME_RECORD; PP_RULE_NONE if fp or lr was lost. */
	struct pp_rule rule;
	bool has_fp;	   /* the function has pointed fp into its frame */
	int32_t fp_offset; /* and then fp = sp + fp_offset */
};

/* Follow a function from its start to `pc`. False if the frame's size there is not fixed. */
bool pp_emulate_from_start(const struct pp_code_reader *code,
			   const struct pp_function_bounds *function, uint64_t pc,
			   struct pp_frame_layout *layout_ret);

/*
 * The same for compiled code in an object, where nothing says where functions start. The code
 * before `pc` is searched for a prologue. False if the nearest does not lead to `pc`.
 */
bool pp_emulate_from_found_start(const struct pp_code_reader *code, uint64_t pc, bool follows_call,
				 struct pp_rule *rule_ret);

#endif
