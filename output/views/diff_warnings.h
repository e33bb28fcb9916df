/* What makes the sides of a comparison hard to compare: other modes, lost data, missing symbols. */
#ifndef PP_OUTPUT_VIEWS_DIFF_WARNINGS_H
#define PP_OUTPUT_VIEWS_DIFF_WARNINGS_H

#include "analyze/diff/comparison.h"

/* A new array of sentences. */
GPtrArray *pp_diff_warnings(const struct pp_comparison *comparison);

/* Likewise: what a report of each run would note, such as cut stacks and missing symbols. */
GPtrArray *pp_diff_notes(const struct pp_comparison *comparison);

#endif
