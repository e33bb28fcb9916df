/* The verdict of --fail-above: whether anything grew too much, and whether that can be known. */
#ifndef PP_ANALYZE_DIFF_GATE_H
#define PP_ANALYZE_DIFF_GATE_H

#include "analyze/diff/comparison.h"

enum pp_verdict { PP_GATE_PASSED, PP_GATE_GREW, PP_GATE_CANNOT_JUDGE };

/*
 * `percent` is of all the weight before. Unless the gate is passed, `reason_ret` gets what grew or
 * what is missing, in words, to be freed with g_free.
 */
enum pp_verdict pp_gate_judge(const struct pp_comparison *comparison, double percent,
			      char **reason_ret);

#endif
