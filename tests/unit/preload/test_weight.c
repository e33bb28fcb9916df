/* The weighing of CPU time. Times in the tables are in microseconds. */
#include <glib.h>

#include "format/stream/stream.h"
#include "preload/signal_safe/pure/weight.h"
#include "tests/unit/support/testing.h"

enum {
	TICK = 4000,
	PERIOD = 1000,
	PERF = PP_SAMPLE_FROM_PERF,
	KERNEL = PERF | PP_SAMPLE_IN_KERNEL
};

static const struct {
	struct pp_cpu_account account;
	struct pp_sample_signal signal;
	struct pp_weight want;
} cases[] = {
	// The timer covers its overruns.
	{ { .weighed_ns = 500 },
	  { PP_TRIGGER_TIMER, true, .overruns = 3 },
	  { 4000, 0, PP_TRIGGER_TIMER, 0, { .weighed_ns = 4500 } } },
	// Signals that outlast their trigger weigh nothing.
	{ { .weighed_ns = 500 },
	  { PP_TRIGGER_NONE, true, .overruns = 3 },
	  { 0, 0, PP_TRIGGER_NONE, 0, { .weighed_ns = 500 } } },
	{ { .weighed_ns = 500 },
	  { PP_TRIGGER_TIMER, .is_from_timer = false },
	  { 0, 0, PP_TRIGGER_TIMER, 0, { .weighed_ns = 500 } } },
	{ { .weighed_ns = 500 },
	  { PP_TRIGGER_NEW_TIMER, .is_from_timer = false },
	  { 0, 0, PP_TRIGGER_NEW_TIMER, 0, { .weighed_ns = 500 } } },
	// A first sample weighs a whole tick, or what has passed if that is more.
	{ { 0 },
	  { PP_TRIGGER_NEW_TIMER, true, .overruns = 1 },
	  { 4000, 0, PP_TRIGGER_TIMER, 0, { .weighed_ns = 1000, .advance_ns = 3000 } } },
	{ { 0 },
	  { PP_TRIGGER_NEW_TIMER, true, .overruns = 9 },
	  { 9000, 0, PP_TRIGGER_TIMER, 0, { .weighed_ns = 9000 } } },
	// With a period longer than a tick, it weighs a whole period.
	{ { 0 },
	  { PP_TRIGGER_NEW_TIMER, true, .period_ns = 10000 },
	  { 10000, 0, PP_TRIGGER_TIMER, 0, { .weighed_ns = 10000 } } },
	// It takes on the shortfall: up to 16 times its own weight, and down to half of it.
	{ { 0 },
	  { PP_TRIGGER_NEW_TIMER, true, .shortfall_ns = 700 },
	  { 4700, 0, PP_TRIGGER_TIMER, 700, { .advance_ns = 4000 } } },
	{ { 0 },
	  { PP_TRIGGER_NEW_TIMER, true, .shortfall_ns = 99000 },
	  { 68000, 0, PP_TRIGGER_TIMER, 64000, { .advance_ns = 4000 } } },
	{ { 0 },
	  { PP_TRIGGER_NEW_TIMER, true, .shortfall_ns = -9000 },
	  { 2000, 0, PP_TRIGGER_TIMER, -2000, { .advance_ns = 4000 } } },
	// The first sample on perf covers the time since the timer's last.
	{ { .weighed_ns = 12000 },
	  { PP_TRIGGER_NEW_PERF, false, .cpu_ns = 13500, .user_ns = 8000 },
	  { 1500, PERF, PP_TRIGGER_PERF, 0, { .weighed_ns = 13500, .user_ns = 8000 } } },
	// A perf event's signal weighs the event's own period, less up to half of it in excess.
	{ { .weighed_ns = 100 },
	  { PP_TRIGGER_PERF, false, .perf_weight_ns = 900 },
	  { 900, PERF, PP_TRIGGER_PERF, 0, { .weighed_ns = 1000 } } },
	{ { .weighed_ns = 100, .excess_ns = 200 },
	  { PP_TRIGGER_PERF, false, .perf_weight_ns = 900 },
	  { 700, PERF, PP_TRIGGER_PERF, 0, { .weighed_ns = 1000 } } },
	{ { .weighed_ns = 100, .excess_ns = 2000 },
	  { PP_TRIGGER_PERF, false, .perf_weight_ns = 900 },
	  { 450, PERF, PP_TRIGGER_PERF, 0, { .weighed_ns = 1000, .excess_ns = 1550 } } },
	// The example of docs/architecture.md: a tick in user code, and then one in the kernel.
	{ { .weighed_ns = 23000, .user_ns = 16000 },
	  { PP_TRIGGER_PERF, true, .cpu_ns = 24000, .user_ns = 20000 },
	  { 0, PERF, PP_TRIGGER_PERF, 0, { .weighed_ns = 23000, .user_ns = 20000 } } },
	{ { .weighed_ns = 24000, .user_ns = 20000 },
	  { PP_TRIGGER_PERF, true, .cpu_ns = 28000, .user_ns = 20000 },
	  { 3500, KERNEL, PP_TRIGGER_PERF, 0, { .weighed_ns = 27500, .user_ns = 20000 } } },
	// System time that no tick lands in is kept for eight ticks and a period, and no longer.
	{ { 0 },
	  { PP_TRIGGER_PERF, true, .cpu_ns = 33500, .user_ns = 1 },
	  { 0, PERF, PP_TRIGGER_PERF, 0, { .user_ns = 1 } } },
	{ { 0 },
	  { PP_TRIGGER_PERF, true, .cpu_ns = 33501, .user_ns = 1 },
	  { 33001, KERNEL, PP_TRIGGER_PERF, 0, { .weighed_ns = 33001, .user_ns = 1 } } },
	// Weights that are more than two periods ahead of the clock become excess.
	{ { .weighed_ns = 12000 },
	  { PP_TRIGGER_PERF, true, .cpu_ns = 10000, .user_ns = 1 },
	  { 0, PERF, PP_TRIGGER_PERF, 0, { .weighed_ns = 12000, .user_ns = 1 } } },
	{ { .weighed_ns = 15000 },
	  { PP_TRIGGER_PERF, true, .cpu_ns = 10000, .user_ns = 1 },
	  { 0,
	    PERF,
	    PP_TRIGGER_PERF,
	    0,
	    { .weighed_ns = 10000, .excess_ns = 5000, .user_ns = 1 } } },
	// A clock that cannot be read is no sign of that.
	{ { .weighed_ns = 15000 },
	  { PP_TRIGGER_PERF, .is_from_timer = true },
	  { 0, KERNEL, PP_TRIGGER_PERF, 0, { .weighed_ns = 15000 } } },
};

START_TEST(a_signal_gets_its_weight)
{
	struct pp_sample_signal signal = cases[_i].signal;
	const struct pp_weight *want = &cases[_i].want;

	signal.tick_ns = TICK;
	signal.period_ns = signal.period_ns ?: PERIOD;

	struct pp_weight got = pp_weigh(&cases[_i].account, &signal);

	ck_assert_uint_eq(got.ns, want->ns);
	ck_assert_uint_eq(got.flags, want->flags);
	ck_assert_int_eq(got.trigger, want->trigger);
	ck_assert_int_eq(got.shortfall_taken_ns, want->shortfall_taken_ns);
	ck_assert_mem_eq(&got.account, &want->account, sizeof(got.account));
	if (!pp_weight_needs_clocks(signal.trigger, signal.is_from_timer))
		ck_assert_uint_eq(signal.cpu_ns + (signal.is_from_timer ? 0 : signal.user_ns), 0);
}
END_TEST

static const struct {
	struct pp_cpu_account account;
	uint64_t cpu_ns;
	int64_t want_ns;
} endings[] = {
	{ { 0 }, 900, 900 },			// never met by a tick
	{ { .advance_ns = 4000 }, 900, -3100 }, // met, and so weighed too much
	{ { .weighed_ns = 9000 }, 11999, 2999 },
	{ { .weighed_ns = 9000 }, 12000, 0 }, // not short
	{ { .advance_ns = 4000 }, 0, 0 },     // the clock could not be read
};

START_TEST(a_short_thread_leaves_its_error_to_later_ones)
{
	ck_assert_int_eq(pp_weight_shortfall_ns(&endings[_i].account, endings[_i].cpu_ns, TICK),
			 endings[_i].want_ns);
}
END_TEST

/* Ticks meet them at half the rate that their length would give, as on a busy machine. */
START_TEST(short_threads_add_up_though_ticks_miss_them)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	int64_t shortfall = 0, weights = 0, cpu = 0;

	for (int i = 0; i < 10000; i++) {
		int life = g_rand_int_range(random, 100, 1500),
		    tick_at = g_rand_int_range(random, 0, 2 * TICK);
		struct pp_weight weight = { 0 };

		if (tick_at < life)
			weight = pp_weigh(&weight.account,
					  &(struct pp_sample_signal){ PP_TRIGGER_NEW_TIMER, true,
								      tick_at / PERIOD, PERIOD,
								      .tick_ns = TICK,
								      .shortfall_ns = shortfall });
		shortfall += pp_weight_shortfall_ns(&weight.account, life, TICK) -
			     weight.shortfall_taken_ns;
		weights += weight.ns;
		cpu += life;
	}
	ck_assert_int_eq(weights + shortfall, cpu);
	ck_assert_int_lt(ABS(shortfall), cpu / 100);
}
END_TEST

/* A thread spends a part of its time in the kernel, in stretches of random length. */
START_TEST(user_and_system_time_add_up_on_perf)
{
	enum { STEP = 50, END = 20000000 };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_sample_signal signal = { PP_TRIGGER_PERF, .period_ns = PERIOD,
					   .perf_weight_ns = PERIOD, .tick_ns = TICK };
	struct pp_weight weight = { 0 };
	int64_t spent[2] = { 0 }, weighed[2] = { 0 };
	bool is_in_kernel = false;

	for (signal.cpu_ns = STEP; signal.cpu_ns <= END; signal.cpu_ns += STEP) {
		if (g_rand_int_range(random, 0, 20) == 0)
			is_in_kernel = g_rand_int_range(random, 0, 4) <= _i;
		spent[is_in_kernel] += STEP;

		bool fires[2] = { !is_in_kernel && spent[0] % PERIOD == 0,
				  signal.cpu_ns % TICK == 0 };

		signal.user_ns += fires[1] && !is_in_kernel ? TICK : 0;
		for (int is_timer = 0; is_timer < 2; is_timer++) {
			if (!fires[is_timer])
				continue;
			signal.is_from_timer = is_timer;
			weight = pp_weigh(&weight.account, &signal);
			weighed[(weight.flags & PP_SAMPLE_IN_KERNEL) != 0] += weight.ns;
		}
	}
	ck_assert_int_lt(ABS(weighed[0] + weighed[1] - END), 10 * TICK);
	ck_assert_int_lt(ABS(weighed[1] - spent[1]), END / 100);
}
END_TEST

enum { SHOWS_USER = PP_SAMPLE_IN_USER, SHOWS_CALL = PP_SAMPLE_IN_KERNEL, SHOWS_NOTHING = 0 };

/* Each begins with 8 ms of user time and 4 ms of system time. */
static const struct {
	uint32_t unchecked, doubted;
	uint64_t period_ns, user_ns, system_ns;
	uint16_t register_flags, want_flags;
	uint32_t want_doubted;
} ticks[] = {
	// The tick was of the kind of time that has moved, whatever the registers suggest.
	{ 0, 0, PERIOD, 12000, 4000, SHOWS_NOTHING, PP_SAMPLE_IN_USER, 0 },
	{ 0, 0, PERIOD, 8000, 8000, SHOWS_NOTHING, PP_SAMPLE_IN_KERNEL, 0 },
	{ 0, 5, PERIOD, 12000, 4000, SHOWS_CALL, PP_SAMPLE_IN_USER, 4 },
	{ 0, 5, PERIOD, 8000, 8000, SHOWS_USER, PP_SAMPLE_IN_KERNEL, 32 },
	{ 0, 0, 10000, 16000, 4000, SHOWS_NOTHING, PP_SAMPLE_IN_USER, 0 },
	// After unchecked ticks both have moved: a page fault, and system time that did not show.
	{ 3, 0, PERIOD, 20000, 8000, SHOWS_NOTHING, PP_SAMPLE_IN_KERNEL, 0 },
	{ 24, 0, PERIOD, 104000, 8000, SHOWS_USER, PP_SAMPLE_IN_USER, 32 },
	{ 3, 0, PERIOD, 16000, 12000, SHOWS_CALL, PP_SAMPLE_IN_KERNEL, 32 },
	// Below the tick's rate only the registers can tell then.
	{ 0, 0, 10000, 12000, 8000, SHOWS_CALL, PP_SAMPLE_IN_KERNEL, 0 },
	{ 3, 0, 10000, 40000, 8000, SHOWS_NOTHING, 0, 0 },
};

START_TEST(the_clocks_tell_where_a_tick_landed)
{
	const struct pp_cpu_account account = { .user_ns = 8000,
						.system_ns = 4000,
						.unchecked = ticks[_i].unchecked,
						.doubted = ticks[_i].doubted };
	const struct pp_sample_signal signal = {
		.trigger = PP_TRIGGER_TIMER,
		.is_from_timer = true,
		.period_ns = ticks[_i].period_ns,
		.tick_ns = TICK,
		.user_ns = ticks[_i].user_ns,
		.ticked_ns = ticks[_i].user_ns + ticks[_i].system_ns,
		.register_flags = ticks[_i].register_flags,
	};
	struct pp_weight weight = pp_weigh(&account, &signal);

	ck_assert(pp_weight_needs_ticks(&account, &signal));
	ck_assert_uint_eq(weight.flags, ticks[_i].want_flags);
	ck_assert_uint_eq(weight.account.doubted, ticks[_i].want_doubted);
	ck_assert_uint_eq(weight.account.unchecked, 0);
	ck_assert_uint_eq(weight.account.user_ns, ticks[_i].user_ns);
	ck_assert_uint_eq(weight.account.system_ns, ticks[_i].system_ns);
}
END_TEST

/* Percentages of the ticks: in calls, in page faults, in string copies, in the kernel unseen. */
static const struct {
	int calls, faults, copies, unseen;
	int most_checked, most_misplaced;
} mixes[] = {
	{ 0, 0, 0, 0, 5, 0 },  { 5, 5, 5, 0, 17, 0 },	{ 0, 0, 0, 1, 35, 1 },
	{ 0, 0, 0, 5, 85, 2 }, { 0, 0, 0, 50, 100, 1 }, { 20, 20, 20, 20, 100, 1 },
};

START_TEST(few_ticks_need_the_clocks_and_few_are_misplaced)
{
	enum { COUNT = 100000 };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_weight weight = { .trigger = PP_TRIGGER_NEW_TIMER };
	uint64_t spent_ns[2] = { 0 };
	int checked = 0, misplaced = 0;

	for (int i = 0; i < COUNT; i++) {
		int draw = g_rand_int_range(random, 0, 100);
		bool is_call = (draw -= mixes[_i].calls) < 0;
		bool is_shown = (draw -= mixes[_i].faults) < 0;
		bool is_copy = !is_shown && draw < mixes[_i].copies;
		bool is_in_kernel =
			is_shown || (!is_copy && draw < mixes[_i].copies + mixes[_i].unseen);
		struct pp_sample_signal signal = { weight.trigger, true, .period_ns = TICK,
						   .tick_ns = TICK, .register_flags = SHOWS_USER };

		if (is_shown || is_copy)
			signal.register_flags = is_call ? SHOWS_CALL : SHOWS_NOTHING;
		spent_ns[is_in_kernel] += TICK;
		if (pp_weight_needs_ticks(&weight.account, &signal)) {
			signal.user_ns = spent_ns[0];
			signal.ticked_ns = spent_ns[0] + spent_ns[1];
			checked++;
		}
		weight = pp_weigh(&weight.account, &signal);
		misplaced +=
			weight.flags != (is_in_kernel ? PP_SAMPLE_IN_KERNEL : PP_SAMPLE_IN_USER);
	}
	ck_assert_int_le(checked, mixes[_i].most_checked * COUNT / 100);
	ck_assert_int_le(misplaced, mixes[_i].most_misplaced * COUNT / 100);
}
END_TEST

START_TEST(a_gap_is_long_after_ten_ticks_and_a_period)
{
	ck_assert(!pp_weight_is_long_gap(41000, PERIOD, TICK));
	ck_assert(pp_weight_is_long_gap(41001, PERIOD, TICK));
}
END_TEST

START_TEST(a_job_in_step_with_the_tick_is_not_charged_for_system_time_elsewhere)
{
	const struct pp_cpu_account account = { 0 };
	const struct pp_sample_signal signal = { .trigger = PP_TRIGGER_PERF,
						 .is_from_timer = true,
						 .is_in_step = _i & 1,
						 .period_ns = PP_MS_NS,
						 .tick_ns = 4 * PP_MS_NS,
						 .cpu_ns = 40 * PP_MS_NS,
						 .user_ns = _i & 2 ? 4 * PP_MS_NS : 0 };
	struct pp_weight weight = pp_weigh(&account, &signal);

	ck_assert_uint_eq(weight.ns, 39 * PP_MS_NS + PP_MS_NS / 2);
	ck_assert_int_eq(weight.flags & PP_WEIGHT_UNPLACED, _i == 3 ? PP_WEIGHT_UNPLACED : 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(
		tests, a_job_in_step_with_the_tick_is_not_charged_for_system_time_elsewhere, 0, 4);
	tcase_add_loop_test(tests, a_signal_gets_its_weight, 0, G_N_ELEMENTS(cases));
	tcase_add_loop_test(tests, a_short_thread_leaves_its_error_to_later_ones, 0,
			    G_N_ELEMENTS(endings));
	tcase_add_loop_test(tests, short_threads_add_up_though_ticks_miss_them, 0, 3);
	tcase_add_loop_test(tests, user_and_system_time_add_up_on_perf, 0, 3);
	tcase_add_loop_test(tests, the_clocks_tell_where_a_tick_landed, 0, G_N_ELEMENTS(ticks));
	tcase_add_loop_test(tests, few_ticks_need_the_clocks_and_few_are_misplaced, 0,
			    G_N_ELEMENTS(mixes));
	tcase_add_test(tests, a_gap_is_long_after_ten_ticks_and_a_period);
}
