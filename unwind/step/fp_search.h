/* Recovering the frame pointer of a blocked thread, which the kernel does not publish. */
#ifndef PP_UNWIND_STEP_FP_SEARCH_H
#define PP_UNWIND_STEP_FP_SEARCH_H

#include "unwind/step/walker.h"

/*
 * Give `frame` its fp, if that can be proved. Async-signal-safe, but may read much code and up
 * to 1 MB of stack.
 */
bool pp_fp_search(struct pp_walker *walker, struct pp_unwind_frame *frame);

#endif
