/* Two sets of runs side by side: how the weight of each function and of each stack changed. */
#ifndef PP_ANALYZE_DIFF_COMPARISON_H
#define PP_ANALYZE_DIFF_COMPARISON_H

#include "analyze/diff/matching.h"
#include "analyze/diff/noise.h"

struct pp_function_change {
	struct pp_match match;
	struct pp_change self, total;
};

typedef struct pp_comparison {
	const GPtrArray *profiles; /* struct pp_profile: the runs before, then those after */
	struct pp_sample_kind kind;
	size_t runs[PP_SIDES];
	uint64_t samples[PP_SIDES]; /* of all of a side's runs */
	bool is_normalized;

	struct pp_change all;
	GArray *functions; /* struct pp_function_change, by falling size of the change in self */

	struct pp_matching *matching;
	struct pp_stacks tree; /* whose frames are the matching's keys */
	GArray *measures;      /* private */
} pp_comparison;

/*
 * Compare the first `runs_before` of `profiles` with the rest. They must be of one kind and unit,
 * and outlive the result. To normalize is to scale each run to the mean weight of those before, so
 * that only shares differ.
 */
struct pp_comparison *pp_comparison_create(const GPtrArray *profiles, size_t runs_before,
					   bool normalize);
void pp_comparison_destroy(struct pp_comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_comparison, pp_comparison_destroy)

/*
 * The measures, as analyze/diff/noise.h has them, of the samples whose stack is exactly this one.
 */
double *pp_comparison_measures(const struct pp_comparison *comparison, uint32_t stack);

static inline enum pp_side pp_comparison_side(const struct pp_comparison *comparison, size_t run)
{
	return run < comparison->runs[PP_BEFORE] ? PP_BEFORE : PP_AFTER;
}

/* The first run of a side. */
static inline const struct pp_profile *pp_comparison_run(const struct pp_comparison *comparison,
							 enum pp_side side)
{
	return comparison->profiles->pdata[side == PP_BEFORE ? 0 : comparison->runs[PP_BEFORE]];
}

/* The percentage of a side's weight that `change` has there. */
double pp_comparison_share(const struct pp_comparison *comparison, const struct pp_change *change,
			   enum pp_side side);

/* Whether it grew beyond noise, and by more than `percent` of all the weight before. */
bool pp_comparison_exceeds(const struct pp_comparison *comparison, const struct pp_change *change,
			   double percent);

#endif
