#include "preload/sampler/engines/auto.h"

#include "preload/sampler/engines/thread_engine.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/record/thread_log.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/timer.h"

/* Opening an event can take milliseconds, so a thread gets one only after this much CPU time. */
enum { FIRST_CHOICE_TICKS = 3 };

/* How much of a thread's CPU time a choice holds for: as a rule, and after the ticks missed it. */
#define CHOICE_SPAN_NS (100 * PP_MS_NS)
#define MISSED_SPAN_NS (4 * PP_SECOND_NS)

#define BRIEF_RUN_NS (PP_MS_NS / 10)

static bool has_noted_brief_runs;

/* Its mean CPU time between two sleeps, since the last call. */
static uint64_t mean_run_ns(struct pp_thread *thread)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);
	uint64_t sleeps = pp_proc_thread_sleeps(thread->tid), old_sleeps = engine->chosen_sleeps;
	uint64_t cpu_ns = pp_clock_ns(pp_thread_clock(thread->tid));
	uint64_t used_ns = cpu_ns - engine->chosen_cpu_ns;

	engine->chosen_sleeps = sleeps;
	engine->chosen_cpu_ns = cpu_ns;
	return sleeps > old_sleeps ? used_ns / (sleeps - old_sleeps) : PP_NEVER;
}

/*
 * An event programs a hardware timer at each context switch, which in a virtual machine can double
 * the cost of a thread that runs only briefly between two. Yields do not count: a thread that spins
 * on them is waiting anyway.
 */
static bool runs_briefly(struct pp_thread *thread)
{
	uint64_t brief_ns = PP_MIN(BRIEF_RUN_NS, thread->period_ns / 4);

	/* Two thresholds, so that a thread near one does not switch to and fro. */
	if (mean_run_ns(thread) >= (pp_thread_engine(thread)->has_perf ? brief_ns : 2 * brief_ns))
		return false;
	if (!has_noted_brief_runs)
		pp_note("threads that switch context very often were sampled at the kernel's tick "
			"rate, since perf events would slow them; --engine perf overrides this",
			0);
	has_noted_brief_runs = true;
	return true;
}

bool pp_auto_wants_perf(struct pp_thread *thread)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);
	struct pp_thread_log *log = pp_thread_log(thread);
	uint64_t gap_ns = log->timer_gap_ns;

	log->timer_gap_ns = 0;
	/* A thread that a periodic timer wakes can run between the kernel's ticks every time. */
	if (pp_timer_is_long_gap(thread, gap_ns)) {
		engine->choose_at_ns = log->weight_ns + MISSED_SPAN_NS;
		return true;
	}
	if (log->weight_ns < (engine->choose_at_ns ?: FIRST_CHOICE_TICKS * pp_process.tick_ns))
		return engine->has_perf;
	engine->choose_at_ns = log->weight_ns + CHOICE_SPAN_NS;
	return thread->period_ns < pp_process.tick_ns && !runs_briefly(thread);
}

static void after_fork(void)
{
	has_noted_brief_runs = false;
}

const struct pp_component pp_component_auto = { .sampler_after_fork = after_fork };
