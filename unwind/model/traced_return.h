/* What a CPU's return_trace.h finds. */
#ifndef PP_UNWIND_MODEL_TRACED_RETURN_H
#define PP_UNWIND_MODEL_TRACED_RETURN_H

#include <stdint.h>

enum pp_trace_finding {
	PP_TRACED_NOTHING,
	PP_TRACED_OWN_FRAME, /* fp points at the code's own frame record */

	/* With the rest, fp is the caller's, and they say how the trace ended. */

	PP_TRACED_RETURN,
	PP_TRACED_PROLOGUE,
	PP_TRACED_JUMP, /* an indirect one, which may also be a `switch` */
};

struct pp_traced_return {
	enum pp_trace_finding finding;
	uint64_t address;   /* or 0 */
	uint64_t slot_avma; /* the word under the caller's sp, as far as changes of sp are known */
};

#endif
