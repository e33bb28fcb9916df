/* The emulation of a signal mask, held against the mask that the kernel would keep without us. */
#include <glib.h>
#include <pthread.h>

#include "preload/signal_safe/pure/mask.h"
#include "tests/unit/support/testing.h"

#define BIT(number) (UINT64_C(1) << ((number)-1))
#define OURS BIT(SIGURG)
#define ONE BIT(SIGUSR1)
#define TWO BIT(SIGUSR2)

struct emulation {
	struct pp_host_mask host;
	uint64_t real;
};

/* Make the real call with `real` as the thread's mask. Returns the mask after it. */
static uint64_t ask_kernel(uint64_t real, int how, uint64_t bits)
{
	sigset_t set = { { real } }, saved, after;

	ck_assert_int_eq(pthread_sigmask(SIG_SETMASK, &set, &saved), 0);
	PP_SIGNAL_BITS(&set) = bits;
	ck_assert_int_eq(pthread_sigmask(how, &set, NULL), 0);
	ck_assert_int_eq(pthread_sigmask(SIG_SETMASK, &saved, &after), 0);
	return PP_SIGNAL_BITS(&after);
}

static void call(struct emulation *emulation, int how, uint64_t set)
{
	const struct pp_mask_call made = { how, set, OURS };

	emulation->host = pp_mask_after_call(emulation->host, made, emulation->real);
	emulation->real = ask_kernel(emulation->real, how, pp_mask_call_real_set(made));
}

static uint64_t believed(const struct emulation *emulation)
{
	return emulation->real | (pp_mask_blocks_ours(emulation->host, emulation->real) ? OURS : 0);
}

START_TEST(the_host_reads_back_what_the_kernel_would_have)
{
	static const int hows[] = { SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK };
	static const uint64_t parts[] = { OURS,	     ONE, TWO, BIT(SIGKILL), BIT(PP_SIGSETXID),
					  UINT64_MAX };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct emulation emulation = { 0 };
	uint64_t bare = 0;

	for (int round = 0; round < 2000; round++) {
		int how = hows[g_rand_int_range(random, 0, G_N_ELEMENTS(hows))];
		uint64_t set = 0;

		for (int count = g_rand_int_range(random, 0, 3); count > 0; count--)
			set |= parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))];
		call(&emulation, how, set);
		bare = ask_kernel(bare, how, set);
		ck_assert_uint_eq(emulation.real & OURS, 0);
		ck_assert_uint_eq(believed(&emulation), bare);
	}
}
END_TEST

/* As siglongjmp or a handler's return does. */
START_TEST(a_mask_that_is_restored_unseen_unblocks_ours_for_good)
{
	struct emulation emulation = { 0 };

	call(&emulation, SIG_BLOCK, OURS | ONE);
	emulation.real = 0;
	ck_assert_uint_eq(believed(&emulation), 0);
	call(&emulation, SIG_BLOCK, ONE);
	ck_assert_uint_eq(believed(&emulation), ONE);
}
END_TEST

START_TEST(restoring_what_was_blocked_later_leaves_ours_blocked)
{
	struct emulation emulation = { 0 };

	call(&emulation, SIG_BLOCK, OURS | ONE);
	call(&emulation, SIG_BLOCK, _i ? TWO : UINT64_MAX);
	emulation.real = ONE;
	ck_assert_uint_eq(believed(&emulation), OURS | ONE);
}
END_TEST

START_TEST(an_invalid_call_goes_to_the_kernel_as_it_is)
{
	const struct pp_mask_call invalid = { 77, OURS | ONE, OURS };

	ck_assert(!pp_mask_call_sets_ours(invalid));
	ck_assert_uint_eq(pp_mask_call_real_set(invalid), OURS | ONE);
}
END_TEST

START_TEST(a_handlers_mask_blocks_ours_until_it_returns)
{
	const uint64_t own = pp_signal_bit(SIGUSR1), other = pp_signal_bit(SIGINT);
	const struct pp_host_mask open = { 0 }, blocked = { true, other };
	struct pp_host_mask inside = pp_mask_in_handler(open, other, own | other);

	ck_assert(pp_mask_blocks_ours(inside, own | other) && !pp_mask_blocks_ours(inside, other));
	inside = pp_mask_in_handler(blocked, other, own);
	ck_assert(pp_mask_blocks_ours(inside, own | other) && pp_mask_blocks_ours(inside, other));
	/* Its return would go unnoticed. */
	ck_assert(!pp_mask_in_handler(open, other, other).blocks_ours);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, a_handlers_mask_blocks_ours_until_it_returns);
	tcase_add_loop_test(tests, the_host_reads_back_what_the_kernel_would_have, 0, 3);
	tcase_add_test(tests, a_mask_that_is_restored_unseen_unblocks_ours_for_good);
	tcase_add_loop_test(tests, restoring_what_was_blocked_later_leaves_ours_blocked, 0, 2);
	tcase_add_test(tests, an_invalid_call_goes_to_the_kernel_as_it_is);
}
