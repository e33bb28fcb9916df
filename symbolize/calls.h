/* What happened between a call and the frame that a stack shows next. See pp_call_path_find. */
#ifndef PP_SYMBOLIZE_CALLS_H
#define PP_SYMBOLIZE_CALLS_H

#include "symbolize/binary.h"

/* Both binaries must have been loaded. */
void pp_follow_call(struct pp_code_place caller, struct pp_code_place callee,
		    struct pp_call_path *path_ret);

#endif
