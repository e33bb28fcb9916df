/*
 * Telling a real change from noise. What is compared is a vector of "measures": the weight that
 * something had in each run before, then in each run after, and last the variance that sampling
 * gives the difference of the two means. The measures of separate stacks add up.
 */
#ifndef PP_ANALYZE_DIFF_NOISE_H
#define PP_ANALYZE_DIFF_NOISE_H

#include "analyze/model/sample.h"

enum pp_side { PP_BEFORE, PP_AFTER, PP_SIDES };

/* How many standard deviations of sampling error still count as noise. */
#define PP_NOISE_SIGMAS 3.0

struct pp_change {
	double mean[PP_SIDES];
	double delta;
	double noise; /* the largest change that sampling, or the runs' spread, could explain */
};

/* `runs` has the number of runs on each side, at least 1. output/page/diff.js does the same. */
struct pp_change pp_change_of(const double *measures, const size_t runs[PP_SIDES]);

static inline bool pp_change_is_noise(const struct pp_change *change)
{
	return ABS(change->delta) <= change->noise;
}

/*
 * Multiplied by sqrt(sum of each run's squared deviation from its side's mean), this gives the
 * noise of a two-sample t-test with pooled variance. 0 if each side has one run.
 */
double pp_spread_factor(const size_t runs[PP_SIDES]);

/* What a sample adds to the variance of a sum of weights. `rate_hz` is 0 unless it is of time. */
double pp_sample_variance(const struct pp_sample *sample, uint32_t rate_hz);

#endif
