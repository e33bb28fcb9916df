/* Which engine `auto` gives a thread over its life, and when it finds the timer to be wrong. */
#include <glib.h>

#include "preload/sampler/engines/choice.h"
#include "tests/unit/support/testing.h"

enum { STRETCH_MS = 50, LIFE_MS = 20000 };

struct behaviour {
	uint64_t rate_hz, tick_ms;
	uint64_t run_us;	/* between two sleeps; 0 if it never sleeps */
	unsigned ticks_percent; /* of those that its CPU time has room for */
	unsigned job_percent;	/* of its time, in one eighth of each tick */
	bool is_denied;
};

struct thread {
	struct pp_choice choice;
	struct pp_tick_phases phases;
	bool has_perf;
	uint64_t perf_ms, misjudged_ms;
};

static void run(struct thread *thread, const struct behaviour *how, uint64_t ms)
{
	const uint64_t cpu_ns = STRETCH_MS * PP_MS_NS;

	for (uint64_t passed_ms = 0; passed_ms < ms; passed_ms += STRETCH_MS) {
		const struct pp_stretch stretch = {
			{ cpu_ns, cpu_ns * how->ticks_percent / 100,
			  how->run_us ? cpu_ns / 1000 / how->run_us : 0 },
			thread->has_perf,
			PP_SECOND_NS / how->rate_hz,
			how->tick_ms * PP_MS_NS,
		};
		uint64_t samples = thread->has_perf ? how->rate_hz * STRETCH_MS / 1000 : 0;

		for (uint64_t i = 0; i < samples; i++)
			thread->phases.counts[100 * i < how->job_percent * samples
						      ? i % 2
						      : (passed_ms + i) % PP_TICK_PHASES]++;

		struct pp_engine_verdict verdict =
			pp_choose(&thread->choice, &stretch, &thread->phases);

		thread->perf_ms += thread->has_perf ? STRETCH_MS : 0;
		thread->misjudged_ms += verdict.misjudged_ns / PP_MS_NS;
		thread->has_perf = verdict.wants_perf && !how->is_denied;
	}
}

static const struct {
	struct behaviour how;
	unsigned least_perf_percent, most_perf_percent;
	unsigned least_misjudged_percent, most_misjudged_percent;
} lives[] = {
	// Long runs: an event at the default rate, whatever the tick; the timer at a low one.
	{ { 997, 4, 0, 100, 0, false }, 99, 100, 0, 0 },
	{ { 997, 1, 500, 100, 0, false }, 99, 100, 0, 0 },
	{ { 99, 4, 0, 100, 0, false }, 0, 0, 0, 0 },
	// Brief runs: only trials, and the briefer the shorter. Wake-ups may hide from the ticks.
	{ { 997, 4, 50, 100, 0, false }, 2, 7, 0, 0 },
	{ { 997, 4, 5, 100, 0, false }, 1, 2, 0, 0 },
	{ { 997, 4, 8, 50, 0, false }, 1, 2, 0, 0 },
	// A job in step: one that the ticks miss, one that they all hit, and one that only the
	// event's samples show.
	{ { 997, 4, 50, 45, 45, false }, 99, 100, 0, 1 },
	{ { 997, 4, 50, 220, 45, false }, 99, 100, 0, 1 },
	{ { 997, 4, 50, 100, 30, false }, 99, 100, 0, 0 },
	{ { 99, 4, 500, 55, 45, false }, 97, 100, 1, 3 },
	// With events denied, it is told.
	{ { 997, 4, 50, 45, 45, true }, 0, 0, 100, 100 },
	{ { 997, 4, 50, 220, 45, true }, 0, 0, 100, 100 },
	{ { 997, 4, 0, 93, 0, true }, 0, 0, 0, 0 },
};

START_TEST(a_thread_gets_an_event_where_it_is_cheap_or_needed)
{
	struct thread thread = { 0 };

	run(&thread, &lives[_i].how, LIFE_MS);
	ck_assert_uint_ge(100 * thread.perf_ms, (uint64_t)lives[_i].least_perf_percent * LIFE_MS);
	ck_assert_uint_le(100 * thread.perf_ms, (uint64_t)lives[_i].most_perf_percent * LIFE_MS);
	ck_assert_uint_ge(100 * thread.misjudged_ms,
			  (uint64_t)lives[_i].least_misjudged_percent * LIFE_MS);
	ck_assert_uint_le(100 * thread.misjudged_ms,
			  (uint64_t)lives[_i].most_misjudged_percent * LIFE_MS);
}
END_TEST

START_TEST(the_choice_follows_a_job_that_comes_and_goes)
{
	const struct behaviour plain = { 997, 4, 50, 100, 0, false };
	const struct behaviour in_step = { 997, 4, 50, 45, 45, false };
	struct thread thread = { 0 };

	run(&thread, &plain, LIFE_MS);
	thread.perf_ms = 0;
	run(&thread, &in_step, LIFE_MS);
	ck_assert_uint_ge(thread.perf_ms, LIFE_MS - 3000);
	ck_assert_uint_ge(thread.perf_ms + thread.misjudged_ms, LIFE_MS - 200);
	run(&thread, &plain, LIFE_MS);
	thread.perf_ms = 0;
	run(&thread, &plain, LIFE_MS);
	ck_assert_uint_le(thread.perf_ms, LIFE_MS / 20);
}
END_TEST

/* A period of a quarter of a tick meets four phases only, for as long as the thread runs on. */
START_TEST(only_samples_after_a_pause_can_show_a_job_in_step)
{
	const uint64_t period_ns = 1003000, tick_ns = 4 * PP_MS_NS;
	const struct pp_stretch stretch = {
		{ 130 * PP_MS_NS, 130 * PP_MS_NS, 6000 }, true, period_ns, tick_ns
	};
	struct thread thread = { 0 };
	bool has_pauses = _i;

	for (uint64_t i = 1; i <= 50; i++)
		pp_tick_phases_add(&thread.phases, i * (has_pauses ? tick_ns : period_ns),
				   period_ns, tick_ns);
	ck_assert_int_eq(pp_choose(&thread.choice, &stretch, &thread.phases).is_in_step,
			 has_pauses);
}
END_TEST

static const struct {
	uint32_t rest_percent, job_percent;
	unsigned step; /* by how many parts the job moves from one survey to the next */
	bool is_told;
} surveys[] = {
	{ 30, 90, 0, true }, { 30, 90, 3, false }, { 30, 38, 0, false }, { 100, 100, 0, false }
};

START_TEST(surveys_show_a_job_that_leaves_the_count_of_ticks_as_it_was)
{
	const struct behaviour denied = { 997, 4, 50, 100, 0, true };
	struct thread thread = { 0 };

	for (unsigned survey = 0; survey < 10; survey++) {
		uint32_t busy_percent[PP_TICK_PARTS];

		for (unsigned part = 0; part < PP_TICK_PARTS; part++)
			busy_percent[part] = part == survey * surveys[_i].step % PP_TICK_PARTS
						     ? surveys[_i].job_percent
						     : surveys[_i].rest_percent;
		pp_choice_add_survey(&thread.choice, busy_percent);
		run(&thread, &denied, 100);
	}
	ck_assert_uint_eq(thread.misjudged_ms, surveys[_i].is_told ? 1000 : 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, only_samples_after_a_pause_can_show_a_job_in_step, 0, 2);
	tcase_add_loop_test(tests, surveys_show_a_job_that_leaves_the_count_of_ticks_as_it_was, 0,
			    G_N_ELEMENTS(surveys));
	tcase_add_loop_test(tests, a_thread_gets_an_event_where_it_is_cheap_or_needed, 0,
			    G_N_ELEMENTS(lives));
	tcase_add_test(tests, the_choice_follows_a_job_that_comes_and_goes);
}
