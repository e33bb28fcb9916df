/*
 * Where a call can have led, from the code alone. It tells a live return address on the stack from
 * one that an earlier call has left there. Async-signal-safe, but may read much code.
 */
#ifndef PP_UNWIND_STEP_CALL_GRAPH_H
#define PP_UNWIND_STEP_CALL_GRAPH_H

#include "unwind/step/walker.h"

enum { PP_MAX_TAIL_CALLEES = 12, PP_MAX_SWEPT_INSTRUCTIONS = 8192 };

/* The function that a call enters, and all that it can reach by tail calls. */
struct pp_callee_set {
	struct pp_function_bounds function[PP_MAX_TAIL_CALLEES];
	unsigned count;
	bool is_partial; /* there may be more */
};

/* Add the function that is entered at `avma`, and those to which it jumps. */
void pp_callees_add(struct pp_address_space *space, struct pp_callee_set *callees, uint64_t avma);

/* Those of the call before `pc`. */
void pp_callees_of_call(struct pp_address_space *space, uint64_t pc,
			struct pp_callee_set *callees_ret);

/* It is PERHAPS if the call is indirect, or cannot be followed. */
enum pp_call_match { PP_CALL_NO, PP_CALL_PERHAPS, PP_CALL_YES };

/* Does the call before `pc` lead to the function that holds `avma`? */
enum pp_call_match pp_call_leads_to(struct pp_address_space *space, uint64_t pc, uint64_t avma);

#endif
