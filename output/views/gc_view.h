/* `preprof gc`, for a terminal and as JSON. */
#ifndef PP_OUTPUT_VIEWS_GC_VIEW_H
#define PP_OUTPUT_VIEWS_GC_VIEW_H

#include "analyze/stats/gc_stats.h"
#include "output/base/json.h"
#include "output/base/text.h"

/* Each table has at most `rows` rows, or all of them if that is 0. */
void pp_gc_print(const struct pp_profile *profile, const struct pp_gc_stats *stats, size_t rows,
		 const struct pp_terminal *terminal);

/* Finalized and pinned objects, marking, allocation waits and heaps. */
void pp_gc_print_details(const struct pp_gc_stats *stats, size_t rows,
			 const struct pp_terminal *terminal);

json_t *pp_gc_json(const struct pp_profile *profile, const struct pp_gc_stats *stats);

#endif
