/*
 * Which of the functions that share a name and a file in one run are those of another run. The
 * source may have been edited in between, and a run knows only the functions that it sampled. An
 * edit keeps their order, so this is a sequence alignment, as in diff(1).
 */
#ifndef PP_ANALYZE_DIFF_ALIGNMENT_H
#define PP_ANALYZE_DIFF_ALIGNMENT_H

#include <stdbool.h>

#include "analyze/base/common.h"

struct pp_namesake {
	uint32_t line, column; /* of its definition, or 0 */
	uint32_t ordinal;      /* the number in its name, or 0 */
	double weight;	       /* with its callees' */
	uint64_t neighbours;   /* a bit for the name of each of its callers and callees */
};

/* Their order in the source. */
int pp_namesake_compare(const struct pp_namesake *one, const struct pp_namesake *other);

/*
 * Both lists are in that order. `partners_ret` gets, for each of `later`, the index in `earlier` of
 * the same function, or PP_NONE. Time and memory are in proportion to the product of the counts.
 * Beyond a few million, only those that did not move are paired.
 */
void pp_align_namesakes(const struct pp_namesake *earlier, size_t earlier_count,
			const struct pp_namesake *later, size_t later_count,
			uint32_t *partners_ret);

#endif
