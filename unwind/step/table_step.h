/* Steps by unwind tables. For the unwinder's own files. */
#ifndef PP_UNWIND_STEP_TABLE_STEP_H
#define PP_UNWIND_STEP_TABLE_STEP_H

#include "unwind/dwarf/eh_frame.h"
#include "unwind/step/step.h"

/* The compact form of the row for `avma`, which `fde` covers. */
struct pp_rule pp_table_rule(const struct pp_fde *fde, uint64_t avma);

/* Step by evaluating the frame's whole row. */
enum pp_step pp_table_step(struct pp_walker *walker, struct pp_unwind_frame *frame,
			   struct pp_unwind_frame *caller_ret);

#endif
