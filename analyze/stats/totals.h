/* Sums over a profile's samples, which the views and exports share. */
#ifndef PP_ANALYZE_STATS_TOTALS_H
#define PP_ANALYZE_STATS_TOTALS_H

#include "analyze/model/profile.h"

struct pp_amount {
	uint64_t samples, weight;
};

static inline void pp_amount_add(struct pp_amount *sum, struct pp_amount more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

static inline struct pp_amount pp_amount_of(const struct pp_sample *sample)
{
	return (struct pp_amount){ pp_sample_count(sample), sample->weight };
}

/* The amount of a set of samples, and of its parts. States and activities apply only to time. */
struct pp_split {
	struct pp_amount all, cut;
	struct pp_amount managed; /* the trapped ones too */
	struct pp_amount external, trapped;
	struct pp_amount stitched, unstitched;
	struct pp_amount activity[PP_ACTIVITIES];
	struct pp_amount cpu_mode[PP_CPU_MODES]; /* they add up to the running ones */
};

void pp_split_add(struct pp_split *split, const struct pp_sample *sample);

/* Self is where it is the leaf; total is where it is on the stack, counted once for each sample. */
struct pp_cost {
	struct pp_amount self, total;
};

/* Which samples to count. Wherever one is taken, NULL counts them all. */
typedef bool pp_sample_test(const struct pp_sample *sample);

/* Each returns an array, to be freed with g_free, as long as the table that it is named for. */
struct pp_amount *pp_totals_by_stack(const struct pp_profile *profile);
struct pp_cost *pp_totals_by_function(const struct pp_profile *profile, pp_sample_test *test);
struct pp_split *pp_totals_by_thread(const struct pp_profile *profile);
struct pp_split *pp_totals_by_process(const struct pp_profile *profile);

/* Whether each function is on the stack of any sample. Free with g_free. */
bool *pp_functions_with_samples(const struct pp_profile *profile);

/* With one more entry at the end, for frames of no module. Labels at the root count for nothing. */
struct pp_cost *pp_totals_by_module(const struct pp_profile *profile, pp_sample_test *test);

/* Costs by any grouping of frames: `keys` has a number below `key_count`, or PP_NONE, for each. */
struct pp_cost *pp_totals_by_key(const struct pp_profile *profile, pp_sample_test *test,
				 const uint32_t *keys, size_t key_count);

/*
 * Fill `merged`, which is initialized and empty, with the profile's stacks after each frame is
 * replaced by its key, or left out if that is PP_NONE. Returns the new stack for each old one.
 */
uint32_t *pp_stacks_by_key(const struct pp_profile *profile, const uint32_t *keys,
			   struct pp_stacks *merged);

/* Keys for the above: the function of each frame. Free with g_free. */
uint32_t *pp_function_keys(const struct pp_profile *profile);

/* Likewise: for each frame, the first that has its function, file and line. */
uint32_t *pp_line_keys(const struct pp_profile *profile);

#endif
