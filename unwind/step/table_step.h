/* Rules and steps from a full row of an unwind table. */
#ifndef PP_UNWIND_STEP_TABLE_STEP_H
#define PP_UNWIND_STEP_TABLE_STEP_H

#include "unwind/step/walker.h"

/* The row for `avma`, which `fde` covers, as a rule. PP_RULE_CFI_ROW if no other can express it. */
struct pp_rule pp_table_rule(const struct pp_fde *fde, uint64_t avma);

/*
 * Carry the walker's `regs` outward to `frame`, one of its `new_frames`, by the full rows of those
 * between. No frame is gone through twice in a walk. One without a table loses every register.
 */
void pp_carry_registers(struct pp_walker *walker, const struct pp_unwind_frame *frame);

/* Step by PP_RULE_CFI_ROW: evaluate the frame's row anew, with all the registers that it needs. */
enum pp_step pp_table_step(struct pp_walker *walker, struct pp_unwind_frame *frame,
			   struct pp_unwind_frame *caller_ret);

#endif
