/* The division of a thread's time in wall mode. */
#include <glib.h>

#include "format/wall/account.h"
#include "tests/unit/support/testing.h"

#define BLOCKED PP_WALL_BLOCKED
#define ON_CPU PP_WALL_ON_CPU
#define QUEUED PP_WALL_QUEUED

/* A reading in milliseconds since the first. One with no time ends a list. */
struct look {
	uint64_t time, cpu, delay, slices;
	enum pp_wall_position position;
	uint64_t ran;
};

enum { START = 1000, START_CPU = 300, START_DELAY = 40 };

static struct pp_wall_reading reading_of(struct look look)
{
	return (struct pp_wall_reading){ (START + look.time) * PP_MS_NS,
					 (START_CPU + look.cpu) * PP_MS_NS,
					 look.slices ? (START_DELAY + look.delay) * PP_MS_NS : 0,
					 look.slices,
					 look.ran ? (START + look.ran) * PP_MS_NS : 0,
					 look.position };
}

static struct pp_wall_account begin(void)
{
	return pp_wall_account_from(reading_of((struct look){ .slices = 1 }));
}

static void read_all(struct pp_wall_account *account, const struct look *looks)
{
	for (; looks->time > 0; looks++)
		pp_wall_account_read(account, reading_of(*looks));
}

#define assert_ms(ns, ms) ck_assert_uint_eq((ns), (ms)*PP_MS_NS)

static const struct {
	struct look looks[4];
	uint64_t want_blocked, want_runnable, want_unknown;
} divisions[] = {
	{ { { 100, 30, 20, 2, BLOCKED, 0 } }, 50, 20, 0 },
	{ { { 100, 30, 20, 2, ON_CPU, 0 } }, 50, 20, 0 },
	// On a run queue, since some time after its sample at 60.
	{ { { 100, 30, 20, 2, QUEUED, 60 } }, 10, 20, 40 },
	// With no sample, or one that came after the reading, it may have been there all along.
	{ { { 100, 30, 20, 2, QUEUED, 0 } }, 0, 20, 50 },
	{ { { 100, 30, 20, 2, QUEUED, 101 } }, 0, 20, 50 },
	// The next reading settles it.
	{ { { 100, 30, 20, 2, QUEUED, 0 }, { 110, 35, 55, 3, ON_CPU, 0 } }, 20, 55, 0 },
	// A wait for a CPU that goes on is known from the readings alone, and is not counted twice.
	{ { { 10, 10, 0, 2, QUEUED, 0 }, { 100, 10, 0, 2, QUEUED, 0 } }, 0, 90, 0 },
	{ { { 10, 10, 0, 2, QUEUED, 0 },
	    { 100, 10, 0, 2, QUEUED, 0 },
	    { 120, 20, 100, 3, ON_CPU, 0 } },
	  0,
	  100,
	  0 },
	// A delay from before the first reading.
	{ { { 100, 30, 500, 2, ON_CPU, 0 } }, 0, 70, 0 },
	// With no delay, only time between two readings that found it awake is runnable.
	{ { { 1, 1, 0, 0, ON_CPU, 0 }, { 100, 30, 0, 0, ON_CPU, 0 } }, 0, 70, 0 },
	{ { { 1, 1, 0, 0, ON_CPU, 0 }, { 100, 30, 0, 0, BLOCKED, 0 } }, 70, 0, 0 },
	{ { { 1, 1, 0, 0, BLOCKED, 0 }, { 100, 30, 0, 0, ON_CPU, 0 } }, 70, 0, 0 },
};

START_TEST(only_settled_time_counts_as_blocked)
{
	struct pp_wall_account account = begin();

	read_all(&account, divisions[_i].looks);
	assert_ms(pp_wall_take_blocked(&account, divisions[_i].want_blocked * PP_MS_NS + 1), 0);
	assert_ms(pp_wall_take_blocked(&account, 0), divisions[_i].want_blocked);
	assert_ms(pp_wall_take_runnable(&account, 0, true), divisions[_i].want_runnable);
	assert_ms(pp_wall_take_rest(&account, 0), divisions[_i].want_unknown);
}
END_TEST

static struct pp_wall_account waiting_since_10(void)
{
	struct pp_wall_account account = begin();

	pp_wall_account_read(&account, reading_of((struct look){ 10, 0, 0, 1, BLOCKED, 0 }));
	assert_ms(pp_wall_open_wait(&account), 10);
	pp_wall_account_idle(&account, (START + 50) * PP_MS_NS);
	return account;
}

/* The wait is opened at 10, and still seen at 50. */
static const struct {
	struct look looks[4];
	uint64_t want_growth, want_runnable;
} endings[] = {
	{ { { 100, 10, 0, 2, ON_CPU, 0 } }, 80, 0 },
	// Blocked again: the 40 that are certain, and half of the other 40.
	{ { { 100, 10, 0, 2, BLOCKED, 0 } }, 60, 0 },
	{ { { 100, 50, 0, 2, BLOCKED, 0 } }, 40, 0 },
	// It has had a CPU once, so all of the delay came as it woke.
	{ { { 100, 10, 30, 2, ON_CPU, 0 } }, 50, 30 },
	// It has had one twice, so the delay may be from anywhere,
	{ { { 100, 10, 30, 3, ON_CPU, 0 } }, 50, 0 },
	// but for what it must have been while the clock stood still.
	{ { { 100, 10, 70, 3, ON_CPU, 0 } }, 10, 30 },
	// It was seen to have been woken, from 60 to 90.
	{ { { 60, 0, 0, 1, QUEUED, 0 }, { 90, 0, 0, 1, QUEUED, 0 }, { 200, 10, 40, 5, ON_CPU, 0 } },
	  50,
	  30 },
	// It has run and is queued again: the time since its sample at 70 is no sleep.
	{ { { 900, 10, 0, 2, QUEUED, 70 } }, 50, 0 },
};

START_TEST(a_wait_gets_its_blocked_time_and_the_delay_of_its_wake_up)
{
	struct pp_wall_account account = waiting_since_10();

	read_all(&account, endings[_i].looks);

	struct pp_wall_ending ending =
		pp_wall_close_wait(&account, account.latest.position == BLOCKED);

	assert_ms(ending.growth_ns, endings[_i].want_growth);
	assert_ms(ending.runnable_ns, endings[_i].want_runnable);
	ck_assert(!account.is_waiting);
}
END_TEST

/* The same wait, whose thread would next have been looked at after 8 ms, and ends having used 2. */
static const struct {
	uint64_t end, awake_wait;
	uint64_t want_growth, want_runnable, want_unknown;
} ends[] = {
	{ 57, 0, 45, 0, 0 },
	{ 57, 3, 42, 3, 0 },
	{ 900, 0, 48, 0, 840 },
	{ 900, 800, 48, 800, 40 },
};

START_TEST(the_last_wait_of_a_thread_does_not_take_what_nobody_saw)
{
	struct pp_wall_account account = waiting_since_10();

	pp_wall_account_end(&account, (START + ends[_i].end) * PP_MS_NS, (START_CPU + 2) * PP_MS_NS,
			    ends[_i].awake_wait * PP_MS_NS, 8 * PP_MS_NS);

	struct pp_wall_ending ending = pp_wall_close_wait(&account, false);

	assert_ms(ending.growth_ns, ends[_i].want_growth);
	assert_ms(ending.runnable_ns, 0);
	assert_ms(pp_wall_take_runnable(&account, 0, true), ends[_i].want_runnable);
	assert_ms(pp_wall_take_rest(&account, 0), ends[_i].want_unknown);
}
END_TEST

START_TEST(a_thread_that_never_slept_waited_for_a_cpu_whenever_it_had_none)
{
	struct pp_wall_account account = begin();

	pp_wall_account_end(&account, (START + 100) * PP_MS_NS, (START_CPU + 30) * PP_MS_NS,
			    PP_NEVER, 0);
	assert_ms(pp_wall_take_runnable(&account, 0, true), 70);
	assert_ms(pp_wall_take_rest(&account, 0), 0);
}
END_TEST

START_TEST(a_delay_is_left_unplaced_only_once_the_handler_has_had_its_turn)
{
	struct pp_wall_account account = begin();

	read_all(&account, (struct look[]){ { 40, 10, 30, 3, QUEUED, 0 }, { 0 } });
	read_all(&account, (struct look[]){ { 50, 10, 30, 3, QUEUED, 0 }, { 0 } });
	assert_ms(pp_wall_take_runnable(&account, 0, false), 0);
	pp_wall_account_placed(&account, 25 * PP_MS_NS);
	read_all(&account, (struct look[]){ { 60, 15, 45, 4, ON_CPU, 0 }, { 0 } });
	assert_ms(pp_wall_take_runnable(&account, 0, false), 5);
	read_all(&account, (struct look[]){ { 70, 16, 45, 4, BLOCKED, 0 }, { 0 } });
	assert_ms(pp_wall_take_runnable(&account, 0, false), 15);
}
END_TEST

/* A thread as the kernel accounts for it. */
struct life {
	struct look look;
	uint64_t spent[3], queued;
};

static void live_on(struct life *life, GRand *random)
{
	struct look *look = &life->look;
	uint64_t length = g_rand_int_range(random, 1, 100);

	if (look->position == ON_CPU && g_rand_boolean(random))
		look->ran = look->time;
	if (g_rand_boolean(random)) {
		if (look->position == QUEUED) {
			look->delay += life->queued;
			look->slices++;
			life->queued = 0;
		}
		look->position = look->position == QUEUED			      ? ON_CPU
				 : look->position == ON_CPU && g_rand_boolean(random) ? BLOCKED
										      : QUEUED;
	}
	look->time += length;
	look->cpu += look->position == ON_CPU ? length : 0;
	life->queued += look->position == QUEUED ? length : 0;
	life->spent[look->position] += length;
}

START_TEST(any_life_adds_up_and_no_state_gets_more_than_it_had)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_wall_account account = begin();
	struct life life = { .look = { .slices = 1, .position = ON_CPU } };
	uint64_t blocked_ns = 0, runnable_ns = 0;

	for (int looks = 0; looks < 5000 || life.look.position != ON_CPU; looks++) {
		uint64_t cpu = life.look.cpu;

		for (int stretches = g_rand_int_range(random, 1, 8); stretches > 0; stretches--)
			live_on(&life, random);
		pp_wall_account_read(&account, reading_of(life.look));
		if (account.is_waiting && life.look.cpu != cpu) {
			struct pp_wall_ending ending =
				pp_wall_close_wait(&account, life.look.position == BLOCKED);

			ck_assert_uint_le(account.wait.since_ns + ending.growth_ns +
						  ending.runnable_ns,
					  account.latest.time_ns);
			blocked_ns += ending.growth_ns;
			runnable_ns += ending.runnable_ns;
		}
		if (!account.is_waiting) {
			runnable_ns += pp_wall_take_runnable(&account, 50 * PP_MS_NS, false);
			blocked_ns += life.look.position == BLOCKED
					      ? pp_wall_open_wait(&account)
					      : pp_wall_take_blocked(&account, 300 * PP_MS_NS);
		}
		ck_assert_uint_le(blocked_ns, life.spent[BLOCKED] * PP_MS_NS);
		ck_assert_uint_le(runnable_ns, life.spent[QUEUED] * PP_MS_NS);
	}
	assert_ms(blocked_ns + pp_wall_take_blocked(&account, 0), life.spent[BLOCKED]);
	assert_ms(runnable_ns + pp_wall_take_runnable(&account, 0, true), life.spent[QUEUED]);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, only_settled_time_counts_as_blocked, 0, G_N_ELEMENTS(divisions));
	tcase_add_loop_test(tests, a_wait_gets_its_blocked_time_and_the_delay_of_its_wake_up, 0,
			    G_N_ELEMENTS(endings));
	tcase_add_loop_test(tests, the_last_wait_of_a_thread_does_not_take_what_nobody_saw, 0,
			    G_N_ELEMENTS(ends));
	tcase_add_test(tests, a_thread_that_never_slept_waited_for_a_cpu_whenever_it_had_none);
	tcase_add_test(tests, a_delay_is_left_unplaced_only_once_the_handler_has_had_its_turn);
	tcase_add_loop_test(tests, any_life_adds_up_and_no_state_gets_more_than_it_had, 0, 3);
}
