/* Telling a return address from other words on the stack, for steps that no table vouches for. */
#ifndef PP_UNWIND_STEP_RETURN_ADDRESS_H
#define PP_UNWIND_STEP_RETURN_ADDRESS_H

#include "unwind/step/walker.h"

/* Does `pc` lie in an object or in registered JIT code? */
bool pp_is_known_code(struct pp_walker *walker, uint64_t pc);

/* Is `pc` just after a call, or one of the return addresses that signals and makecontext set up? */
bool pp_follows_call(struct pp_walker *walker, uint64_t pc);

/*
 * The same, or anywhere inside registered JIT code: an interpreter such as HotSpot's pushes an
 * address to come back to, and jumps.
 */
bool pp_is_return_address(struct pp_walker *walker, uint64_t pc);

/*
 * Is this the first frame of the process, by a rule that has led nowhere? With a link register,
 * _start may clear that and jump, as musl's does, and so leave no frame of its own.
 */
bool pp_is_first_frame(struct pp_walker *walker, struct pp_rule rule,
		       const struct pp_unwind_frame *frame);

/*
 * The first address in an ELF object that follows a call, of those in the aligned slots up to
 * `max_bytes` above the frame's sp. It may be stale: the caller has to know why it is not.
 */
bool pp_find_return_to_object(struct pp_walker *walker, const struct pp_unwind_frame *frame,
			      uint64_t max_bytes, uint64_t *slot_ret, uint64_t *pc_ret);

/*
 * A runtime's step to the return address in `slot`, or PP_STEP_DECLINED. `has_record` says that the
 * caller's fp lies beside it; otherwise fp is taken to be unchanged.
 */
enum pp_step pp_step_by_return_slot(struct pp_walker *walker, uint64_t slot, bool has_record,
				    struct pp_unwind_frame *frame,
				    struct pp_unwind_frame *caller_ret);

#endif
