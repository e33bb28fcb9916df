#include "preload/sampler/engines/auto.h"

#include "preload/host/start/run.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/state/record_queue.h"

/* Opening an event can take milliseconds, so a thread has to earn it. */
enum { EARNING_TICKS = 3 };

/* How much of a thread's CPU time a choice holds for: as a rule, and after the ticks missed it. */
#define JUDGED_SPAN_NS (100 * PP_MS_NS)
#define MISSED_SPAN_NS (4 * PP_SECOND_NS)

#define BRIEF_RUN_NS (PP_MS_NS / 10)

static bool has_noted_brief_runs;

/* Its mean CPU time between two sleeps, since the last call. */
static uint64_t mean_run_ns(struct pp_thread *thread)
{
	struct pp_watch *watch = &thread->watch;
	uint64_t sleeps = pp_proc_thread_sleeps(thread->tid), judged_sleeps = watch->judged_sleeps;
	uint64_t cpu_ns = pp_clock_ns(pp_thread_clock(thread->tid)),
		 judged_ns = watch->judged_cpu_ns;

	watch->judged_sleeps = sleeps;
	watch->judged_cpu_ns = cpu_ns;
	return sleeps > judged_sleeps ? (cpu_ns - judged_ns) / (sleeps - judged_sleeps) : PP_NEVER;
}

/*
 * An event programs a hardware timer at each context switch, which in a virtual machine can double
 * the cost of a thread that runs only briefly between two. Yields do not count: a thread that spins
 * on them is waiting anyway.
 */
static bool runs_briefly(struct pp_thread *thread, bool is_on_perf)
{
	uint64_t run_ns = mean_run_ns(thread),
		 brief_ns = PP_MIN(BRIEF_RUN_NS, thread->period_ns / 4);

	if (run_ns >= (is_on_perf ? brief_ns : 2 * brief_ns))
		return false;
	if (!has_noted_brief_runs)
		pp_note("threads that switch context very often were sampled at the kernel's tick "
			"rate, "
			"since perf events would slow them; --engine perf overrides this",
			0);
	has_noted_brief_runs = true;
	return true;
}

bool pp_auto_wants_perf(struct pp_thread *thread)
{
	struct pp_watch *watch = &thread->watch;
	bool is_on_perf = watch->perf_fd >= 0;
	uint64_t gap_ns = watch->timer_gap_ns;

	watch->timer_gap_ns = 0;
	/* Work that a periodic timer wakes can keep its distance from the tick for good. */
	if (pp_timer_is_long_gap(thread, gap_ns)) {
		watch->judge_at_ns = watch->weight_ns + MISSED_SPAN_NS;
		return true;
	}
	if (watch->weight_ns < (watch->judge_at_ns ?: EARNING_TICKS * pp_process.tick_ns))
		return is_on_perf;
	watch->judge_at_ns = watch->weight_ns + JUDGED_SPAN_NS;
	return thread->period_ns < pp_process.tick_ns && !runs_briefly(thread, is_on_perf);
}

void pp_auto_after_fork(void)
{
	has_noted_brief_runs = false;
}
