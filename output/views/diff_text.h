/* `preprof diff` for a terminal. */
#ifndef PP_OUTPUT_VIEWS_DIFF_TEXT_H
#define PP_OUTPUT_VIEWS_DIFF_TEXT_H

#include "analyze/diff/comparison.h"
#include "output/base/text.h"

/* What grew, what shrank and what is within noise: at most `limit` functions of each. */
void pp_diff_print(const struct pp_comparison *comparison, size_t limit,
		   const struct pp_terminal *terminal);

/* "1.20 s of CPU time, the mean of 3 runs". Free with g_free. */
char *pp_diff_describe_side(const struct pp_comparison *comparison, enum pp_side side);

/* "+300 ms (+25.0%)", and whether that is within noise. Free with g_free. */
char *pp_diff_describe_change(enum pp_unit unit, const struct pp_change *change);

#endif
