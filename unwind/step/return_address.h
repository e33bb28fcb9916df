/* Telling a return address from other words on the stack, for steps that no table vouches for. */
#ifndef PP_UNWIND_STEP_RETURN_ADDRESS_H
#define PP_UNWIND_STEP_RETURN_ADDRESS_H

#include "unwind/step/walker.h"

/* Is `pc` just after a call, or one of the return addresses that signals and makecontext set up? */
bool pp_follows_call(struct pp_walker *walker, uint64_t pc);

/*
 * The same, or anywhere inside registered JIT code: an interpreter such as HotSpot's pushes an
 * address to come back to, and jumps.
 */
bool pp_is_return_address(struct pp_walker *walker, uint64_t pc);

#endif
