/* `preprof diff --json`, as docs/diff.md describes it. */
#ifndef PP_OUTPUT_VIEWS_DIFF_JSON_H
#define PP_OUTPUT_VIEWS_DIFF_JSON_H

#include "analyze/diff/comparison.h"
#include "output/base/json.h"

/* A new object. `warnings` are those of pp_diff_warnings. */
json_t *pp_diff_json(const struct pp_comparison *comparison, const GPtrArray *warnings);

#endif
