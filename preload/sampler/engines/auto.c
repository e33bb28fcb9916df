#include "preload/sampler/engines/auto.h"

#include "preload/sampler/engines/choice.h"
#include "preload/sampler/engines/survey.h"
#include "preload/sampler/engines/thread_engine.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/record/thread_log.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/timer.h"

/* Opening an event can take milliseconds, so a thread gets one only after this much CPU time. */
enum { FIRST_CHOICE_TICKS = 3 };

/* For how much of its CPU time a thread keeps an event after the ticks have missed it. */
#define MISSED_SPAN_NS (4 * PP_SECOND_NS)

static bool has_noted_brief_runs;

/* What the thread has used since the last call. False if it is gone. */
static bool take_usage(struct pp_thread *thread, struct pp_usage *used_ret)
{
	struct pp_usage *before = &pp_thread_engine(thread)->reviewed;
	struct pp_usage now = { .sleeps = pp_proc_thread_sleeps(thread->tid) };

	now.ticked_ns = pp_clock_ns(pp_thread_ticked_clock(thread->tid));
	now.cpu_ns = pp_clock_ns(pp_thread_clock(thread->tid));
	if (now.cpu_ns <= before->cpu_ns || now.ticked_ns < before->ticked_ns)
		return false;
	*used_ret =
		(struct pp_usage){ now.cpu_ns - before->cpu_ns, now.ticked_ns - before->ticked_ns,
				   now.sleeps - PP_MIN(now.sleeps, before->sleeps) };
	*before = now;
	return true;
}

static void tell(struct pp_thread_engine *engine, const struct pp_engine_verdict *verdict)
{
	if (verdict->misjudged_ns > 0) {
		pp_counter_add(PP_COUNT_IN_STEP_THREADS, !engine->was_counted_in_step);
		pp_counter_add(PP_COUNT_IN_STEP_NS, verdict->misjudged_ns);
		engine->was_counted_in_step = true;
	}
	if (!verdict->is_spared || has_noted_brief_runs ||
	    pp_process.settings.engine != PP_ENGINE_AUTO)
		return;
	pp_note("threads that switch context very often were sampled at the kernel's tick rate, "
		"since perf events would slow them; --engine perf overrides this",
		0);
	has_noted_brief_runs = true;
}

/*
 * A thread whose work keeps step with the tick sleeps about as often, at least. One that gets
 * trials needs no survey, and a short one is spared it.
 */
static void survey_if_needed(struct pp_thread *thread, const struct pp_stretch *stretch)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);
	uint32_t busy_percent[PP_TICK_PARTS];

	if (engine->choose_at_ns > 0 && engine->choice.passed_trials == 0 &&
	    (!stretch->was_on_perf || engine->choice.surveys > 0) &&
	    4 * stretch->used.sleeps * stretch->tick_ns > stretch->used.cpu_ns &&
	    pp_survey(thread->tid, busy_percent))
		pp_choice_add_survey(&engine->choice, busy_percent);
}

void pp_auto_restart(struct pp_thread *thread, uint64_t cpu_ns)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);

	engine->choice = (struct pp_choice){ 0 };
	engine->choose_at_ns = 0;
	if (cpu_ns > engine->reviewed.cpu_ns + FIRST_CHOICE_TICKS * pp_process.tick_ns)
		take_usage(thread, &(struct pp_usage){ 0 });
}

bool pp_auto_review(struct pp_thread *thread)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);
	struct pp_thread_log *log = pp_thread_log(thread);
	struct pp_stretch stretch = { .was_on_perf = engine->has_perf,
				      .period_ns = thread->period_ns,
				      .tick_ns = pp_process.tick_ns };
	/* A thread that a periodic timer wakes can run between the kernel's ticks every time. */
	bool was_missed = pp_timer_is_long_gap(thread, log->timer_gap_ns);
	bool is_due =
		log->weight_ns >= (engine->choose_at_ns ?: FIRST_CHOICE_TICKS * pp_process.tick_ns);

	log->timer_gap_ns = 0;
	if (!(is_due || was_missed) || !take_usage(thread, &stretch.used))
		return engine->has_perf;
	survey_if_needed(thread, &stretch);

	struct pp_engine_verdict verdict = pp_choose(&engine->choice, &stretch, &log->phases);

	verdict.wants_perf |= was_missed;
	verdict.is_spared &= !was_missed;
	thread->is_in_step = verdict.is_in_step;
	tell(engine, &verdict);
	engine->choose_at_ns = log->weight_ns + verdict.holds_ns;
	if (was_missed && !engine->was_refused_perf && pp_process.settings.engine == PP_ENGINE_AUTO)
		engine->choose_at_ns += MISSED_SPAN_NS;
	return verdict.wants_perf;
}

static void after_fork(void)
{
	has_noted_brief_runs = false;
}

const struct pp_component pp_component_auto = { .sampler_after_fork = after_fork };
