/* The margin of noise, held against simulated runs. */
#include <math.h>

#include "analyze/diff/noise.h"
#include "tests/unit/support/testing.h"

enum { TRIALS = 2000, SAMPLES = 400, MOST_RUNS = 10, RATE_HZ = 1000, PERIOD_NS = 1000000 };

static const struct {
	size_t runs[PP_SIDES];
	double spread; /* of the runs' true lengths, either way */
	double growth;
	double least_flagged, most_flagged;
} cases[] = {
	{ { 1, 1 }, 0, 1, 0, 0.01 },	{ { 1, 1 }, 0, 1.5, 0.99, 1 },
	{ { 1, 2 }, 0.5, 1, 0, 0.07 },	{ { 3, 3 }, 0.5, 1, 0, 0.07 },
	{ { 5, 5 }, 0.5, 1, 0, 0.03 },	{ { 3, 3 }, 0.1, 1.8, 0.99, 1 },
	{ { 1, 1 }, 0.5, 1, 0.4, 0.8 }, // one run a side cannot know of the spread
};

static bool is_flagged(GRand *random, size_t index)
{
	const struct pp_sample sample = { .weight = PERIOD_NS, .activity = PP_RUNNING };
	const size_t *runs = cases[index].runs, count = runs[PP_BEFORE] + runs[PP_AFTER];
	double measures[MOST_RUNS + 1] = { 0 };

	for (size_t run = 0; run < count; run++) {
		enum pp_side side = run < runs[PP_BEFORE] ? PP_BEFORE : PP_AFTER;
		double length = SAMPLES * (side == PP_AFTER ? cases[index].growth : 1) *
				(1 + cases[index].spread * g_rand_double_range(random, -1, 1));

		while ((length += log(1 - g_rand_double(random))) > 0) {
			measures[run] += PERIOD_NS;
			measures[count] +=
				pp_sample_variance(&sample, RATE_HZ) / (runs[side] * runs[side]);
		}
	}
	struct pp_change change = pp_change_of(measures, runs);

	return !pp_change_is_noise(&change);
}

START_TEST(chance_is_rarely_flagged_and_growth_nearly_always)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	double flagged = 0;

	for (int trial = 0; trial < TRIALS; trial++)
		flagged += is_flagged(random, _i);
	ck_assert_double_ge(flagged / TRIALS, cases[_i].least_flagged);
	ck_assert_double_le(flagged / TRIALS, cases[_i].most_flagged);
}
END_TEST

START_TEST(a_long_wait_is_as_certain_as_a_sample_in_each_period)
{
	const struct pp_sample wait = { .weight = 100 * (uint64_t)PERIOD_NS,
					.activity = PP_BLOCKED };
	const struct pp_sample tick = { .weight = PERIOD_NS, .activity = PP_RUNNING };

	ck_assert_double_eq(pp_sample_variance(&wait, RATE_HZ),
			    100 * pp_sample_variance(&tick, RATE_HZ));
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, chance_is_rarely_flagged_and_growth_nearly_always, 0,
			    G_N_ELEMENTS(cases));
	tcase_add_test(tests, a_long_wait_is_as_certain_as_a_sample_in_each_period);
}
