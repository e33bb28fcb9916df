#include "analyze/diff/noise.h"

#include <math.h>

double pp_spread_factor(const size_t runs[PP_SIDES])
{
	// Student's t at 95%, by degrees of freedom, for as long as it is the stricter test.
	static const double few[] = { 12.71, 4.30, 3.18 };
	size_t freedom = runs[PP_BEFORE] + runs[PP_AFTER] - 2;

	if (freedom == 0)
		return 0;
	double sigmas = freedom <= G_N_ELEMENTS(few) ? few[freedom - 1] : PP_NOISE_SIGMAS;

	return sigmas * sqrt((1.0 / runs[PP_BEFORE] + 1.0 / runs[PP_AFTER]) / freedom);
}

struct pp_change pp_change_of(const double *measures, const size_t runs[PP_SIDES])
{
	struct pp_change change = { 0 };
	double squares = 0;

	for (size_t side = 0; side < PP_SIDES; measures += runs[side++]) {
		for (size_t run = 0; run < runs[side]; run++)
			change.mean[side] += measures[run];
		change.mean[side] /= runs[side];
		for (size_t run = 0; run < runs[side]; run++)
			squares += pow(measures[run] - change.mean[side], 2);
	}
	change.delta = change.mean[PP_AFTER] - change.mean[PP_BEFORE];
	// The spread includes the sampling error, but a few runs may agree by luck.
	change.noise =
		fmax(PP_NOISE_SIGMAS * sqrt(*measures), pp_spread_factor(runs) * sqrt(squares));
	return change;
}

double pp_sample_variance(const struct pp_sample *sample, uint32_t rate_hz)
{
	double weight = sample->weight;

	// Samples arrive like a Poisson process, so each adds the square of its weight. A long wait
	// counts as one sample for each sampling period in it.
	if (sample->activity == PP_RUNNING || rate_hz == 0)
		return weight * weight;
	return weight * fmin(weight, 1e9 / rate_hz);
}
