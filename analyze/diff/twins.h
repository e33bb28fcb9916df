/*
 * Finding a function that has no name in another build of its binary. Its twin there has the same
 * instructions but for their addresses and other large numbers, and no other function has those.
 */
#ifndef PP_ANALYZE_DIFF_TWINS_H
#define PP_ANALYZE_DIFF_TWINS_H

#include "symbolize/symbolize.h"

/*
 * The start, in the last of `builds`, of the function that starts at `svma` in `binary`. False
 * unless it has a twin in each of them. `builds` has one struct pp_binary for each different file,
 * `binary` or its equal among them. If that is the only one, any function with known bounds will
 * do.
 */
bool pp_find_twin(struct pp_binary *binary, uint64_t svma, const GPtrArray *builds,
		  uint64_t *svma_ret);

#endif
