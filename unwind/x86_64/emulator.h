/*
 * The shape of a frame that has no unwind table, found by following its function's instructions
 * and keeping track of sp and fp. Async-signal-safe, and bounded; the code may be garbage.
 */
#ifndef PP_UNWIND_X86_64_EMULATOR_H
#define PP_UNWIND_X86_64_EMULATOR_H

#include "unwind/lookup/address_space.h"
#include "unwind/lookup/rule_cache.h"

/*
 * Follow up to `budget` instructions from `pc` to a return. The rule is PP_RULE_CODE_SP or one of
 * the kinds after it. A call may never come back, so the return address that the rule yields has
 * to be checked.
 */
struct pp_rule pp_emulate_to_return(const struct pp_code_reader *code, uint64_t pc,
				    bool follows_call, unsigned budget);

/* A frame at some instruction, in offsets from sp. */
struct pp_frame_layout {
	int32_t cfa_offset;
	int32_t fp_offset; /* where fp points, if `has_fp` */
	bool has_fp;
	bool is_fp_unchanged;
	bool is_fp_saved;
	int32_t saved_fp_offset;
};

/* Follow a function from its start to `pc`. False if the frame's size there is not fixed. */
bool pp_emulate_from_start(const struct pp_code_reader *code,
			   const struct pp_function_bounds *function, uint64_t pc,
			   struct pp_frame_layout *layout_ret);

#endif
