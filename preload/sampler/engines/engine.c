#include "preload/sampler/engines/engine.h"

#include "preload/sampler/engines/auto.h"
#include "preload/sampler/engines/perf_event.h"
#include "preload/sampler/engines/thread_engine.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/record/thread_log.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/pure/weight.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/timer.h"

enum { POLLED_THREADS = 8 };

static bool is_perf_denied, is_short_of_timers, has_told_of_timers;

/* Its CPU time after `cpu_ns` is then unsampled. */
static void stop(struct pp_thread *thread, uint64_t cpu_ns)
{
	pp_timer_stop(thread);
	pp_perf_event_close(thread);
	thread->trigger = PP_TRIGGER_NONE;
	thread->account.excess_ns = 0;
	pp_thread_engine(thread)->polled_cpu_ns = cpu_ns;
}

void pp_engine_stop(struct pp_thread *thread)
{
	stop(thread, 0);
	thread->plan_number = pp_plan.number - 1;
}

/*
 * An adopted thread gets none, since it may have no alternate stack yet. Nor does any while a host
 * thread stands in for the sampler, since the descriptor would be the host's.
 */
static void start_perf(struct pp_thread *thread)
{
	long result = is_perf_denied || thread->is_adopted || !pp_on_sampler()
			      ? -EMFILE
			      : pp_perf_event_open(thread);

	if (result == 0) {
		thread->trigger = PP_TRIGGER_NEW_PERF;
		/* From now on the timer is there to see system time, and must see every tick. */
		if (thread->period_ns > pp_process.tick_ns / 2)
			pp_timer_set(thread, 1, pp_process.tick_ns / 2);
		return;
	}
	if (result == -ESRCH)
		return;
	pp_thread_engine(thread)->was_refused_perf = true;
	pp_counter_add(PP_COUNT_TIMER_FALLBACKS, 1);
	if (result != -EMFILE && result != -ENFILE && result != -ENOMEM) {
		is_perf_denied = true;
		pp_note("perf events are not available, so timers took the samples, "
			"at the kernel's tick rate at most",
			-result);
	}
}

static void follow_engine(struct pp_thread *thread)
{
	bool is_on_perf = pp_thread_engine(thread)->has_perf;
	bool suits_perf = pp_auto_review(thread);
	bool wants_perf = pp_process.settings.engine == PP_ENGINE_AUTO
				  ? suits_perf
				  : pp_process.settings.engine == PP_ENGINE_PERF;

	if (pp_thread_engine(thread)->was_refused_perf)
		return;
	if (wants_perf && !is_on_perf) {
		start_perf(thread);
	} else if (is_on_perf && !wants_perf && thread->timer_id >= 0) {
		pp_perf_event_close(thread);
		thread->trigger = PP_TRIGGER_TIMER;
		pp_timer_set(thread, thread->period_ns, thread->period_ns);
	}
}

/*
 * Half of the timers are kept for threads that have proved to use the CPU and can have no perf
 * event. A timer takes from the limit on pending signals for good, and a perf event only while its
 * signal waits for a thread that was preempted just then.
 */
static void start(struct pp_thread *thread, uint64_t cpu_ns, bool is_busy)
{
	int64_t budget = pp_timer_budget();

	pp_auto_restart(thread, cpu_ns);
	if (thread->is_adopted || thread->is_signal_blocked)
		thread->is_signal_blocked = pp_proc_thread_blocks_signal(thread->tid, pp_signal,
									 thread->is_signal_blocked);
	if (thread->is_signal_blocked || pp_timer_start(thread, cpu_ns, (budget + 1) / 2) ||
	    (!is_busy && budget > 1))
		return;
	thread->account.weighed_ns = cpu_ns;
	if (pp_process.settings.engine != PP_ENGINE_TIMER &&
	    !pp_thread_engine(thread)->was_refused_perf)
		start_perf(thread);
	if (thread->trigger == PP_TRIGGER_NONE && is_busy && pp_timer_start(thread, cpu_ns, budget))
		return;
	if (!has_told_of_timers)
		pp_note("not every thread got a timer, since the program is left its share of the "
			"user's limit on pending signals (ulimit -i)",
			0);
	is_short_of_timers = has_told_of_timers = true;
}

bool pp_engine_needs_update(const struct pp_thread *thread)
{
	return thread->plan_number != pp_plan.number ||
	       (pp_plan.period_ns > 0 && (thread->timer_id < 0 || is_short_of_timers ||
					  pp_process.settings.engine == PP_ENGINE_PERF));
}

static uint64_t cpu_ns_of(const struct pp_thread *thread)
{
	return thread->state & PP_THREAD_ENDED ? thread->end_cpu_ns
					       : pp_clock_ns(pp_thread_clock(thread->tid));
}

/* Since its latest sample, or its start. */
static uint64_t silence_ns(struct pp_thread *thread, uint64_t now_ns)
{
	uint64_t since_ns = PP_MAX(pp_thread_log(thread)->sampled_ns, thread->start_ns);

	return now_ns - PP_MIN(now_ns, since_ns);
}

static void write_unsampled(struct pp_thread *thread, uint64_t now_ns, uint64_t weight_ns)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);

	pp_log_unseen(thread, PP_RUNNING, thread->state & PP_THREAD_ENDED ? thread->end_ns : now_ns,
		      weight_ns);
	pp_thread_log(thread)->sampled_ns = now_ns;
	pp_counter_add(PP_COUNT_UNSAMPLED_THREADS, !engine->was_counted_unsampled);
	engine->was_counted_unsampled = true;
}

/*
 * A thread with no trigger gets one, if it can, as soon as it uses the CPU. For one that has held
 * the signal pending any use will do, since the return from a handler unblocks it unseen.
 */
static void poll_unsampled(struct pp_thread *thread, uint64_t now_ns, bool was_blocked)
{
	struct pp_thread_engine *engine = pp_thread_engine(thread);
	bool is_ending = thread->state & PP_THREAD_ENDING;
	uint64_t cpu_ns = cpu_ns_of(thread);

	engine->holds_signal |= was_blocked;
	if (cpu_ns > engine->polled_cpu_ns + (is_ending || engine->holds_signal ? 0 : PP_MS_NS))
		write_unsampled(thread, now_ns, cpu_ns - engine->polled_cpu_ns);
	else if (!was_blocked || cpu_ns == 0)
		return;
	engine->polled_cpu_ns = cpu_ns;
	if (!is_ending)
		start(thread, cpu_ns, true);
	engine->holds_signal &= thread->is_signal_blocked;
}

static void follow_plan(struct pp_thread *thread)
{
	uint64_t cpu_ns = cpu_ns_of(thread);

	stop(thread, cpu_ns);
	thread->plan_number = pp_plan.number;
	thread->period_ns = pp_plan.period_ns;
	if (thread->period_ns > 0 && !(thread->state & PP_THREAD_ENDING))
		start(thread, cpu_ns, false);
}

/*
 * Once the timers have run out, idle threads give theirs up until half are free again for those
 * that get busy. Past the budget any thread does.
 */
static bool should_yield_timer(struct pp_thread *thread, uint64_t now_ns)
{
	bool is_idle = silence_ns(thread, now_ns) > PP_SECOND_NS / 4;

	return is_short_of_timers && thread->timer_id >= 0 &&
	       pp_timer_count() > (is_idle ? pp_timer_budget() / 2 : pp_timer_budget());
}

static void check_trigger(struct pp_thread *thread, uint64_t now_ns)
{
	bool was_blocked = atomic_exchange(&thread->was_signal_blocked, false);

	if (thread->trigger != PP_TRIGGER_NONE && was_blocked)
		stop(thread, thread->account.weighed_ns);
	else if (thread->trigger != PP_TRIGGER_NONE && should_yield_timer(thread, now_ns))
		stop(thread, cpu_ns_of(thread));
	if (thread->trigger == PP_TRIGGER_NONE)
		poll_unsampled(thread, now_ns, was_blocked);
}

void pp_engine_update(struct pp_thread *thread, uint64_t now_ns)
{
	if (thread->plan_number != pp_plan.number)
		follow_plan(thread);
	else if (thread->period_ns > 0)
		check_trigger(thread, now_ns);
	if ((thread->state & PP_THREAD_ENDING) || thread->trigger == PP_TRIGGER_NONE)
		return;
	follow_engine(thread);
	pp_perf_event_vary(thread);
}

/* A thread that stays in the kernel gets no signal from a timer on user time. */
static void write_system_time(struct pp_thread *thread, uint64_t now_ns)
{
	if (!pp_process.times_user_only || !pp_thread_is_live(thread) ||
	    pp_clock_ns(pp_thread_ticked_clock(thread->tid)) == 0 || !pp_thread_track(thread))
		return;
	uint64_t system_ns = pp_timer_take_system_ns(thread);

	if (system_ns == 0)
		return;
	pp_log_name(thread, now_ns);
	pp_log_sample(thread, &(struct pp_stream_sample){ .time_ns = now_ns,
							  .weight = system_ns,
							  .flags = PP_SAMPLE_IN_KERNEL,
							  .stop = PP_STOP_UNSEEN });
}

void pp_engine_find_missed(uint64_t now_ns)
{
	static uint32_t slot;
	uint32_t count = pp_threads.count;

	for (uint32_t i = 0; i < PP_MIN(count, (uint32_t)POLLED_THREADS); i++) {
		struct pp_thread *thread = pp_threads.slots[slot = (slot + 1) % count];

		if (!pp_is_on_timer(thread) || !pp_thread_is_live(thread) ||
		    !pp_timer_is_long_gap(thread, silence_ns(thread, now_ns)))
			continue;
		write_system_time(thread, now_ns);

		uint64_t missed_ns = pp_timer_missed_ns(thread, cpu_ns_of(thread));

		if (missed_ns > 0 && pp_thread_track(thread))
			pp_thread_log(thread)->timer_gap_ns = missed_ns;
	}
}

void pp_engine_write_missed(struct pp_thread *thread, uint64_t end_ns)
{
	write_system_time(thread, end_ns);

	uint64_t missed_ns = pp_timer_missed_ns(thread, cpu_ns_of(thread));

	if ((missed_ns == 0 && thread->capture.carried_ns == 0) || !pp_thread_track(thread))
		return;
	thread->account.weighed_ns += missed_ns;
	missed_ns += atomic_exchange(&thread->capture.carried_ns, 0);
	pp_log_name(thread, end_ns);
	pp_log_unseen(thread, PP_RUNNING, end_ns, missed_ns);
}

/* The limit may have been lowered, or other processes may have taken more of it. */
static uint64_t check_budget(uint64_t now_ns __attribute__((unused)))
{
	is_short_of_timers |= pp_timer_count() > pp_timer_budget();
	return PP_NEVER;
}

static void after_fork(void)
{
	is_perf_denied = is_short_of_timers = has_told_of_timers = false;
}

const struct pp_component pp_component_engine = { .sampler_after_fork = after_fork,
						  .poll = check_budget };
