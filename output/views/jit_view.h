/* `preprof jit`, for a terminal and as JSON. */
#ifndef PP_OUTPUT_VIEWS_JIT_VIEW_H
#define PP_OUTPUT_VIEWS_JIT_VIEW_H

#include "analyze/stats/jit_stats.h"
#include "output/base/json.h"
#include "output/base/text.h"

/* Each table has at most `rows` rows, or all of them if that is 0. */
void pp_jit_print(const struct pp_profile *profile, const struct pp_jit_stats *stats, size_t rows,
		  const struct pp_terminal *terminal);

/* Every inlining decision, one to a row. */
void pp_jit_print_inlining(const struct pp_jit_stats *stats, const struct pp_terminal *terminal);

json_t *pp_jit_json(const struct pp_profile *profile, const struct pp_jit_stats *stats);

#endif
