/* Which of a thread's waits for a CPU the handler may place on the stack that it finds. */
#include <glib.h>

#include "preload/signal_safe/pure/preemption.h"
#include "tests/unit/support/testing.h"

enum { US_NS = 1000, TICK_NS = 4000 * US_NS, LAST_LOOK_US = 41000, LAST_CPU_US = 7000 };

/* The last look was 1 ms after a tick. Figures are microseconds, and count from then. */
static const struct {
	uint64_t cpu, before, within, sleeps, preemptions;
	bool is_from_tick;
	uint64_t want_wait;
} looks[] = {
	{ 3020, 0, 0, 0, 0, true, 0 },
	{ 3020, 8000, 0, 0, 1, true, 8000 },	 // preempted at the tick
	{ 11020, 8000, 0, 0, 3, true, 8000 },	 // at each of three, with a signal at the last
	{ 1500, 5520, 0, 0, 1, true, 0 },	 // between ticks, as when it wakes another thread
	{ 3200, 8000, 0, 0, 1, true, 0 },	 // too long after the tick
	{ 3020, 8000, 0, 1, 1, true, 0 },	 // it has slept too
	{ 3020, 8000, 0, 0, 0, true, 0 },	 // a hypervisor took the time
	{ 3020, 8000, 0, 0, 1, false, 0 },	 // this signal did not come at that tick
	{ 1000, 0, 2000, 0, 1, false, 2000 },	 // preempted as it read its clock
	{ 1000, 500, 2000, 1, 1, false, 2000 },	 // after a sleep
	{ 1000, 0, 2000, 0, 0, false, 0 },	 // a hypervisor again
	{ 3020, 8000, 2000, 0, 2, true, 10000 }, // both
	{ 3020, 8000, 2000, 0, 1, true, 2000 },	 // one switch cannot explain both
};

static struct pp_own_look look_of(size_t row)
{
	uint64_t before_ns = (LAST_LOOK_US + looks[row].cpu + looks[row].before) * US_NS;

	return (struct pp_own_look){ before_ns, before_ns + looks[row].within * US_NS,
				     (LAST_CPU_US + looks[row].cpu) * US_NS, 5 + looks[row].sleeps,
				     9 + looks[row].preemptions };
}

START_TEST(a_wait_is_placed_only_if_it_ended_in_this_signal)
{
	struct pp_switch_history history = { .time_ns = (uint64_t)LAST_LOOK_US * US_NS,
					     .cpu_ns = (uint64_t)LAST_CPU_US * US_NS,
					     .sleeps = 5,
					     .preemptions = 9 };
	struct pp_own_look look = look_of(_i);

	ck_assert_int_eq(pp_preemption_needs_counts(&history, &look),
			 looks[_i].before + looks[_i].within > 0);
	ck_assert_uint_eq(pp_preemption_take_look(&history, &look, looks[_i].is_from_tick, TICK_NS),
			  looks[_i].want_wait * US_NS);
	ck_assert_uint_eq(history.time_ns, look.after_ns);
}
END_TEST

START_TEST(the_first_look_has_nothing_to_go_by)
{
	struct pp_switch_history history = { 0 };
	const struct pp_own_look look = { PP_SECOND_NS, PP_SECOND_NS, TICK_NS, 0, 1 };

	ck_assert_uint_eq(pp_preemption_take_look(&history, &look, true, TICK_NS), 0);
}
END_TEST

START_TEST(time_off_the_cpu_counts_from_the_first_look_after_a_sleep)
{
	struct pp_switch_history history = { 0 };

	pp_preemption_take_look(&history, &(struct pp_own_look){ 1000, 1000, 10, 1, 0 }, false, 1);
	ck_assert_uint_eq(pp_preemption_awake_wait_ns(&history), 0);
	pp_preemption_take_look(&history, &(struct pp_own_look){ 1500, 1500, 110, 1, 2 }, false, 1);
	ck_assert_uint_eq(pp_preemption_awake_wait_ns(&history), 400);
	pp_preemption_take_look(&history, &(struct pp_own_look){ 1900, 1900, 120, 2, 2 }, false, 1);
	ck_assert_uint_eq(pp_preemption_awake_wait_ns(&history), 0);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_wait_is_placed_only_if_it_ended_in_this_signal, 0,
			    G_N_ELEMENTS(looks));
	tcase_add_test(tests, the_first_look_has_nothing_to_go_by);
	tcase_add_test(tests, time_off_the_cpu_counts_from_the_first_look_after_a_sleep);
}
