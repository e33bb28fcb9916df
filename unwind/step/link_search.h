/* Recovering the link register of a thread that is blocked in a leaf, which the kernel keeps. */
#ifndef PP_UNWIND_STEP_LINK_SEARCH_H
#define PP_UNWIND_STEP_LINK_SEARCH_H

#include "unwind/step/walker.h"

/*
 * After PP_STEP_NEEDS_LINK, give `caller` its address, if that can be proved. If it calls the leaf
 * from several places, the address is in its prologue, which names the function and no place in it.
 * Async-signal-safe, but may read much code and up to 128 KB of stack.
 */
bool pp_link_search(struct pp_walker *walker, const struct pp_unwind_frame *leaf,
		    struct pp_unwind_frame *caller);

#endif
