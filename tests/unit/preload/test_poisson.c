#include <glib.h>
#include <math.h>

#include "format/stream/heap_events.h"
#include "preload/signal_safe/pure/poisson.h"
#include "tests/unit/support/testing.h"

static const uint32_t means[] = { 2, 4096, 512 << 10, 1 << 30 };

START_TEST(a_gap_is_the_mean_times_the_negative_logarithm)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (int i = 0; i < 10000; i++) {
		uint64_t bits =
			((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> i % 64 | 1;
		double want = -log(ldexp((double)bits, -64)) * means[_i];

		ck_assert_double_eq_tol((double)pp_poisson_gap(means[_i], bits), want - 0.5,
					0.501 + means[_i] * 1e-9);
	}
	ck_assert_uint_eq(pp_poisson_gap(means[_i], UINT64_MAX), 0);
	ck_assert_uint_eq(pp_poisson_gap(means[_i], 0), pp_poisson_gap(means[_i], 1));
}
END_TEST

/* The random bits go over their whole range in even steps, so there is no noise. */
START_TEST(a_blocks_chance_times_its_scale_is_one)
{
	enum { STEP_BITS = 16 };

	for (uint64_t size = MAX(means[_i] / 16, 1); size < 16 * (uint64_t)means[_i]; size *= 3) {
		double sampled = 0;

		for (uint64_t i = 0; i < 1 << STEP_BITS; i++)
			sampled += size > pp_poisson_gap(means[_i], i << (64 - STEP_BITS));
		ck_assert_double_eq_tol(sampled / (1 << STEP_BITS) * pp_heap_scale(size, means[_i]),
					1, 0.001);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_gap_is_the_mean_times_the_negative_logarithm, 0,
			    G_N_ELEMENTS(means));
	tcase_add_loop_test(tests, a_blocks_chance_times_its_scale_is_one, 0, G_N_ELEMENTS(means));
}
