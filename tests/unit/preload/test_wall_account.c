/* The division of a thread's time in wall mode. */
#include <glib.h>

#include "preload/sampler/wall/account.h"
#include "tests/unit/support/testing.h"

static struct pp_wall_account begin(void)
{
	return pp_wall_account_from((struct pp_wall_reading){ 1000, 300, 40 });
}

/* Time, CPU time and run delay count from the first reading. */
static void read_at(struct pp_wall_account *account, uint64_t time, uint64_t cpu, uint64_t delay)
{
	pp_wall_account_read(account,
			     (struct pp_wall_reading){ 1000 + time, 300 + cpu, 40 + delay }, true,
			     false);
}

START_TEST(blocked_time_is_what_the_cpu_and_the_delay_leave)
{
	struct pp_wall_account account = begin();

	read_at(&account, 100, 30, 20);
	ck_assert_uint_eq(pp_wall_take_blocked(&account, 51), 0);
	ck_assert_uint_eq(pp_wall_take_blocked(&account, 50), 50);
	ck_assert_uint_eq(pp_wall_take_runnable(&account, 21), 0);
	ck_assert_uint_eq(pp_wall_take_runnable(&account, 1), 20);
	ck_assert_uint_eq(pp_wall_take_blocked(&account, 0) + pp_wall_take_runnable(&account, 0),
			  0);
}
END_TEST

START_TEST(a_delay_that_shows_late_comes_off_later_blocked_time)
{
	struct pp_wall_account account = begin();

	read_at(&account, 100, 0, 0);
	ck_assert_uint_eq(pp_wall_take_blocked(&account, 1), 100);
	read_at(&account, 110, 10, 60);
	ck_assert_int_eq(pp_wall_pending_blocked_ns(&account), -60);
	ck_assert_uint_eq(pp_wall_open_wait(&account), 0);
	read_at(&account, 200, 10, 60);
	ck_assert_uint_eq(pp_wall_close_wait(&account, 1200, false), 30);
}
END_TEST

static const struct {
	bool was_running, is_running;
	uint64_t want_runnable;
} estimates[] = { { true, true, 70 }, { true, false, 0 }, { false, true, 0 }, { false, false, 0 } };

START_TEST(with_no_delay_time_between_two_running_readings_counts_as_runnable)
{
	struct pp_wall_account account = begin();

	pp_wall_account_read(&account, account.first, false, estimates[_i].was_running);
	pp_wall_account_read(&account, (struct pp_wall_reading){ 1100, 330, 0 }, false,
			     estimates[_i].is_running);
	ck_assert_uint_eq(pp_wall_take_runnable(&account, 0), estimates[_i].want_runnable);
	ck_assert_uint_eq(pp_wall_take_blocked(&account, 0), 70 - estimates[_i].want_runnable);
}
END_TEST

/* The wait is opened at 10, seen at 50, and has ended by 100. */
static const struct {
	uint64_t cpu;
	bool is_blocked_again;
	uint64_t want_growth;
} endings[] = {
	{ 10, false, 80 }, // all of the blocked time
	{ 10, true, 60 },  // the 40 that are certain, and half of the other 40
	{ 50, true, 40 },  // it ran for all of the time since
};

START_TEST(a_wait_gets_the_blocked_time_up_to_its_end)
{
	struct pp_wall_account account = begin();

	read_at(&account, 10, 0, 0);
	ck_assert_uint_eq(pp_wall_open_wait(&account), 10);
	ck_assert(account.is_waiting);
	read_at(&account, 100, endings[_i].cpu, 0);
	ck_assert_uint_eq(pp_wall_close_wait(&account, 1050, endings[_i].is_blocked_again),
			  endings[_i].want_growth);
	ck_assert(!account.is_waiting);
	ck_assert_uint_eq(pp_wall_open_wait(&account),
			  90 - endings[_i].cpu - endings[_i].want_growth);
}
END_TEST

START_TEST(any_life_adds_up)
{
	enum { RUNNING, RUNNABLE, BLOCKED };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_wall_account account = begin();
	uint64_t spent[3] = { 0 }, now = 0, blocked = 0, runnable = 0;

	for (int observation = 0; observation < 5000; observation++) {
		uint64_t seen_ns = account.latest.time_ns;
		int doing = RUNNING;

		for (int stretches = g_rand_int_range(random, 1, 5); stretches > 0; stretches--) {
			uint64_t length = g_rand_int_range(random, 1, 1000);

			doing = g_rand_int_range(random, 0, 3);
			spent[doing] += length;
			now += length;
		}
		read_at(&account, now, spent[RUNNING], spent[RUNNABLE]);
		if (account.is_waiting) {
			uint64_t growth = pp_wall_close_wait(&account, seen_ns, doing == BLOCKED);

			ck_assert_uint_le(account.wait_since_ns + growth, account.latest.time_ns);
			blocked += growth;
		}
		runnable += pp_wall_take_runnable(&account, 500);
		blocked += doing == BLOCKED ? pp_wall_open_wait(&account)
					    : pp_wall_take_blocked(&account, 3000);
		ck_assert_uint_le(blocked, spent[BLOCKED]);
	}
	ck_assert_uint_eq(blocked + pp_wall_take_blocked(&account, 0), spent[BLOCKED]);
	ck_assert_uint_eq(runnable + pp_wall_take_runnable(&account, 0), spent[RUNNABLE]);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, blocked_time_is_what_the_cpu_and_the_delay_leave);
	tcase_add_test(tests, a_delay_that_shows_late_comes_off_later_blocked_time);
	tcase_add_loop_test(tests,
			    with_no_delay_time_between_two_running_readings_counts_as_runnable, 0,
			    G_N_ELEMENTS(estimates));
	tcase_add_loop_test(tests, a_wait_gets_the_blocked_time_up_to_its_end, 0,
			    G_N_ELEMENTS(endings));
	tcase_add_loop_test(tests, any_life_adds_up, 0, 3);
}
