/*
 * The page of a comparison: a differential flame graph. output/page/diff.js describes what it is
 * given.
 */
#ifndef PP_OUTPUT_HTML_DIFF_PAGE_H
#define PP_OUTPUT_HTML_DIFF_PAGE_H

#include <stdio.h>

#include "analyze/diff/comparison.h"

/* `warnings` are those of pp_diff_warnings. The caller checks `out` for errors. */
void pp_diff_write_page(const struct pp_comparison *comparison, const GPtrArray *warnings,
			FILE *out);

#endif
