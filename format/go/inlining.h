/*
 * Inlined calls in Go's table of functions, from Go 1.13 on. Each function has an array of them,
 * and says for each instruction from which it came. Async-signal-safe; the bytes may be garbage.
 */
#ifndef PP_FORMAT_GO_INLINING_H
#define PP_FORMAT_GO_INLINING_H

#include "format/go/pclntab.h"

/* Where a table's functions have those arrays. */
struct pp_go_inlining {
	unsigned funcdata;
	uint64_t base_svma;
};

struct pp_go_inlined_call {
	struct pp_bytes name; /* of the callee, followed by a NUL */
	uint64_t call_svma;   /* an instruction of the caller's that has the call's file and line */
};

/* False if the table's inlined calls cannot be read. May look at every function. */
bool pp_go_inlining_open(const struct pp_go_table *table, struct pp_go_inlining *inlining_ret);

/*
 * The innermost inlined call at `svma`; false if the instruction is the function's own. Its
 * `call_svma` leads to the next one outward. In a damaged table that may go round in a circle.
 */
bool pp_go_inlined_call_at(const struct pp_go_table *table, const struct pp_go_inlining *inlining,
			   const struct pp_go_function *function, uint64_t svma,
			   struct pp_go_inlined_call *call_ret);

#endif
