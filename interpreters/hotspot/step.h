/* The unwinder's steps through the code that HotSpot generates: the `step` of its reader. */
#ifndef PP_INTERPRETERS_HOTSPOT_STEP_H
#define PP_INTERPRETERS_HOTSPOT_STEP_H

#include "interpreters/base/reader.h"

/*
 * An interpreted frame that has its record has a caller whose sp is just above that. Where a
 * virtual thread has frames that are not on the stack, the walk has one frame of a
 * PP_BLOB_CONTINUATION, and goes on with the caller of Continuation.enterSpecial.
 */
enum pp_step pp_hotspot_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			     struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);

#endif
