/*
 * The policy of `--engine auto`, and the evidence that it goes by. Pure functions.
 *
 * The timer costs nothing, but samples only at the kernel's ticks, and so misjudges work that keeps
 * step with them. A perf event samples at any moment, but programs a hardware timer at each context
 * switch, which in a virtual machine can double the cost of a thread that runs only briefly between
 * two. So such a thread gets an event for a trial, ever more rarely, and keeps it while any of
 * these shows that the ticks would not do:
 *
 *  - The event's samples are spread unevenly over the time from one tick to the next.
 *  - Far more or fewer ticks land in the thread than its CPU time has room for. This needs no
 *    event, so it also serves at low rates, and to tell the user where events are denied.
 *  - Surveys of its CPU clock over one tick keep finding it busiest in the same part. This needs no
 *    event either, and shows jobs that are too small to move the count of ticks.
 */
#ifndef PP_PRELOAD_SAMPLER_ENGINES_CHOICE_H
#define PP_PRELOAD_SAMPLER_ENGINES_CHOICE_H

#include "format/common.h"
#include "preload/signal_safe/pure/tick_phases.h"

/* What a thread has used, in all or over a stretch. */
struct pp_usage {
	uint64_t cpu_ns;
	uint64_t ticked_ns; /* the same, as the ticks that landed in it count it */
	uint64_t sleeps;
};

enum { PP_TICK_PARTS = 8 };

/* What earlier stretches leave for the next. It starts as zeros. Old evidence fades. */
struct pp_choice {
	struct pp_usage recent;
	uint64_t timed_ns;	/* the part of `recent` on the timer that has not been reported */
	struct pp_usage trial;	/* of the trial that is going on */
	uint64_t rest_ns;	/* CPU time until the next trial */
	uint32_t passed_trials; /* in a row */
	uint32_t surveys;
	uint16_t busiest[PP_TICK_PARTS]; /* how often each part stood out in them */
};

/* The thread's time since the last choice. */
struct pp_stretch {
	struct pp_usage used;
	bool was_on_perf;
	uint64_t period_ns, tick_ns;
};

struct pp_engine_verdict {
	bool wants_perf;
	bool is_in_step;
	bool is_spared;	       /* the rate calls for an event, but that would slow the thread */
	uint64_t misjudged_ns; /* CPU time that the timer sampled, and the ticks met unevenly */
	uint64_t holds_ns;     /* CPU time until the next choice */
};

/* Take in a survey: for each part of a tick, the percentage of it that the thread was on a CPU. */
void pp_choice_add_survey(struct pp_choice *choice, const uint32_t busy_percent[PP_TICK_PARTS]);

/* `phases` is aged here. */
struct pp_engine_verdict pp_choose(struct pp_choice *choice, const struct pp_stretch *stretch,
				   struct pp_tick_phases *phases);

#endif
