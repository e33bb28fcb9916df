#include "preload/sampler/engines/choice.h"

#include <string.h>

/* From this period down an event is used whatever the tick, so also at the default rate. */
#define FAST_PERIOD_NS (2 * PP_MS_NS)
#define BRIEF_RUN_NS (PP_MS_NS / 10)
/* So much CPU time around each wake-up may pass where no tick can land. */
#define WAKE_NS (PP_MS_NS / 100)

#define CHOICE_SPAN_NS (100 * PP_MS_NS)
#define TRIAL_SPAN_NS (250 * PP_MS_NS)
#define FIRST_REST_NS PP_SECOND_NS

enum {
	/* A trial also ends after this many context switches, which bounds what it costs. */
	TRIAL_SLEEPS = 5000,
	REST_DOUBLINGS = 3,
	/* Evidence is halved when there is this much of it. */
	RECENT_TICKS = 1000,
	RECENT_SAMPLES = 1000,
	RECENT_SURVEYS = 64,
};

static void add(struct pp_usage *sum, const struct pp_usage *part)
{
	sum->cpu_ns += part->cpu_ns;
	sum->ticked_ns += part->ticked_ns;
	sum->sleeps += part->sleeps;
}

/* By over a tenth, and by that many standard deviations of a count that is left to chance. */
static bool is_far_from(uint64_t count, uint64_t expected, uint64_t deviations)
{
	uint64_t distance = count > expected ? count - expected : expected - count;

	return 10 * distance > expected &&
	       distance * distance > deviations * deviations * (expected + 1);
}

/* Too few need less proof, since the allowance for wake-ups already errs on that side. */
static bool are_ticks_uneven(const struct pp_usage *usage, uint64_t tick_ns)
{
	uint64_t ticks = usage->ticked_ns / tick_ns, most = usage->cpu_ns / tick_ns + 1;
	uint64_t least = (usage->cpu_ns - PP_MIN(usage->cpu_ns, usage->sleeps * WAKE_NS)) / tick_ns;

	return ticks > most ? is_far_from(ticks, most, 4)
			    : ticks < least && is_far_from(ticks, least, 3);
}

/*
 * Pearson's chi-squared test. With 16 counts chance alone passes it one time in 150, and then costs
 * no more than another stretch with an event; with 8 counts, one time in 25,000.
 */
static bool are_uneven(const uint16_t *counts, size_t length, uint64_t *sum_ret)
{
	enum { CHI_SQUARED = 32 };
	uint64_t sum = 0, squares = 0;

	for (size_t i = 0; i < length; i++) {
		sum += counts[i];
		squares += (uint64_t)counts[i] * counts[i];
	}
	*sum_ret = sum;
	return length * squares > sum * (sum + CHI_SQUARED);
}

static void halve(uint16_t *counts, size_t length)
{
	for (size_t i = 0; i < length; i++)
		counts[i] /= 2;
}

static bool are_phases_uneven(struct pp_tick_phases *phases)
{
	uint64_t samples;
	bool is_uneven = are_uneven(phases->counts, PP_TICK_PHASES, &samples);

	if (samples > RECENT_SAMPLES)
		halve(phases->counts, PP_TICK_PHASES);
	return is_uneven;
}

/* A part stands out if it is a third busier than the mean, and by 15 points. */
void pp_choice_add_survey(struct pp_choice *choice, const uint32_t busy_percent[PP_TICK_PARTS])
{
	uint32_t sum = 0;
	size_t best = 0;

	for (size_t i = 0; i < PP_TICK_PARTS; i++) {
		/* Each survey begins elsewhere, so that ties favour no part. */
		size_t part = (choice->surveys + i) % PP_TICK_PARTS;

		sum += busy_percent[part];
		best = i == 0 || busy_percent[part] > busy_percent[best] ? part : best;
	}
	uint32_t mean = sum / PP_TICK_PARTS;

	choice->busiest[best] += busy_percent[best] > mean + PP_MAX(mean / 3, 15U);
	if (++choice->surveys % RECENT_SURVEYS == 0)
		halve(choice->busiest, PP_TICK_PARTS);
}

/* Yields do not count as sleeps: a thread that spins on them is waiting anyway. */
static bool runs_briefly(const struct pp_choice *choice, const struct pp_stretch *stretch)
{
	uint64_t brief_ns = PP_MIN(BRIEF_RUN_NS, stretch->period_ns / 4);

	/* Two thresholds, so that a thread near one does not switch to and fro. */
	return stretch->used.cpu_ns <
	       stretch->used.sleeps * (choice->passed_trials > 0 ? 2 * brief_ns : brief_ns);
}

/* For a thread that runs briefly, and has shown nothing against the timer. */
static bool is_on_trial(struct pp_choice *choice, const struct pp_stretch *stretch)
{
	if (!stretch->was_on_perf) {
		choice->rest_ns -= PP_MIN(choice->rest_ns, stretch->used.cpu_ns);
		return choice->rest_ns == 0;
	}
	add(&choice->trial, &stretch->used);
	if (choice->trial.cpu_ns < TRIAL_SPAN_NS && choice->trial.sleeps < TRIAL_SLEEPS)
		return true;
	choice->trial = (struct pp_usage){ 0 };
	choice->rest_ns = FIRST_REST_NS << PP_MIN(choice->passed_trials, (uint32_t)REST_DOUBLINGS);
	choice->passed_trials++;
	return false;
}

/* Returns whether the ticks have met the thread unevenly. */
static bool tally_ticks(struct pp_choice *choice, const struct pp_stretch *stretch)
{
	struct pp_usage *recent = &choice->recent;

	if (recent->cpu_ns > RECENT_TICKS * stretch->tick_ns) {
		*recent = (struct pp_usage){ recent->cpu_ns / 2, recent->ticked_ns / 2,
					     recent->sleeps / 2 };
		choice->timed_ns /= 2;
	}
	add(recent, &stretch->used);
	choice->timed_ns += stretch->was_on_perf ? 0 : stretch->used.cpu_ns;
	return are_ticks_uneven(recent, stretch->tick_ns);
}

struct pp_engine_verdict pp_choose(struct pp_choice *choice, const struct pp_stretch *stretch,
				   struct pp_tick_phases *phases)
{
	struct pp_engine_verdict verdict = { .wants_perf = true, .holds_ns = CHOICE_SPAN_NS };
	bool is_fast =
		stretch->period_ns < stretch->tick_ns || stretch->period_ns <= FAST_PERIOD_NS;

	if (tally_ticks(choice, stretch) ||
	    are_uneven(choice->busiest, PP_TICK_PARTS, &(uint64_t){ 0 })) {
		verdict.is_in_step = true;
		verdict.misjudged_ns = choice->timed_ns;
		choice->timed_ns = 0;
	} else if (!is_fast) {
		verdict.wants_perf = false;
	} else if (!runs_briefly(choice, stretch)) {
		memset(phases->counts, 0, sizeof(phases->counts));
	} else if (stretch->was_on_perf && are_phases_uneven(phases)) {
		verdict.is_in_step = true;
	} else {
		verdict.wants_perf = is_on_trial(choice, stretch);
		verdict.is_spared = !verdict.wants_perf;
		verdict.holds_ns = verdict.wants_perf ? CHOICE_SPAN_NS / 4 : CHOICE_SPAN_NS;
		return verdict;
	}
	choice->trial = (struct pp_usage){ 0 };
	choice->rest_ns = choice->passed_trials = 0;
	return verdict;
}
