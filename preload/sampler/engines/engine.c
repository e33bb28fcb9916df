#include "preload/sampler/engines/engine.h"

#include <sys/resource.h>
#include <time.h>

#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"
#include "preload/sampler/engines/auto.h"
#include "preload/sampler/engines/perf_event.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/sample_buffer.h"

enum { SHORT_LIFE_TICKS = 3, MISSED_TICKS = 10, POLLED_THREADS = 8 };

struct pp_plan pp_plan;

/* Each timer takes one of the user's pending signals, and the host must keep its share. */
static _Atomic int64_t timers, timer_budget;
static _Atomic int64_t debts_ns[251];
static bool is_perf_denied, is_short_of_timers;

void pp_plan_set(uint64_t period_ns, bool is_wall)
{
	timer_budget = PP_MIN(pp_limit(RLIMIT_SIGPENDING) / 2, (uint64_t)PP_MAX_THREADS);
	for (size_t i = 0; i < PP_COUNT_OF(debts_ns) && pp_plan.number > 0; i++)
		debts_ns[i] = 0;
	pp_plan.since_ns = pp_now_ns();
	pp_plan.period_ns = period_ns;
	pp_plan.is_wall = is_wall && period_ns > 0;
	pp_plan.number++;
}

/* A relative time is never past, so the kernel fires from a tick and not from this call. */
static void set_timer(int id, uint64_t first_ns, uint64_t interval_ns)
{
	const struct itimerspec times = { pp_timespec(interval_ns), pp_timespec(first_ns) };

	pp_sys(SYS_timer_settime, id, 0, &times, NULL);
}

/*
 * Timers fire on ticks. The first is the very next tick, or with a longer period one of the ticks
 * in it by chance, so that threads shorter than either still add up.
 */
static uint64_t first_expiry_ns(const struct pp_thread *thread)
{
	uint64_t chance = pp_random_from(thread->start_ns ^ pp_plan.number);

	return chance % thread->period_ns / pp_process.tick_ns * pp_process.tick_ns + 1;
}

static bool start_timer(struct pp_thread *thread, uint64_t cpu_ns, int64_t budget)
{
	struct sigevent event = { .sigev_value.sival_ptr =
					  (void *)((uintptr_t)thread | PP_TIMER_TAG),
				  .sigev_signo = pp_signal,
				  .sigev_notify = SIGEV_THREAD_ID,
				  ._sigev_un._tid = thread->tid };
	int id;

	if (timers++ >= budget ||
	    pp_sys(SYS_timer_create, pp_thread_clock(thread->tid), &event, &id) < 0) {
		timers--;
		return false;
	}
	thread->accounted_cpu_ns = cpu_ns;
	thread->source = PP_TRIGGER_NEW_TIMER;
	thread->timer_id = id;
	if (thread->state & PP_THREAD_ENDING)
		pp_timer_stop(thread);
	else
		set_timer(id, first_expiry_ns(thread), thread->period_ns);
	return true;
}

void pp_timer_begin_thread(struct pp_thread *thread)
{
	bool is_new = pp_now_ns() < thread->start_ns + PP_MS_NS;

	if (thread->routine)
		thread->debt_ns =
			&debts_ns[(uintptr_t)thread->routine / 16 % PP_COUNT_OF(debts_ns)];
	thread->plan_number = pp_plan.number;
	thread->period_ns = pp_plan.period_ns;
	/* Half of the budget is kept for threads that prove to use the CPU. */
	if (thread->period_ns > 0)
		start_timer(thread, is_new ? 0 : pp_clock_ns(CLOCK_THREAD_CPUTIME_ID),
			    timer_budget / 2);
}

static bool is_timed(const struct pp_thread *thread)
{
	return thread->source == PP_TRIGGER_NEW_TIMER || thread->source == PP_TRIGGER_TIMER;
}

void pp_timer_end_thread(struct pp_thread *thread, uint64_t cpu_ns)
{
	if (is_timed(thread) && thread->debt_ns && cpu_ns > 0 &&
	    cpu_ns < SHORT_LIFE_TICKS * pp_process.tick_ns)
		*thread->debt_ns +=
			(int64_t)(cpu_ns - thread->accounted_cpu_ns - thread->advance_ns);
}

bool pp_timer_is_long_gap(const struct pp_thread *thread, uint64_t gap_ns)
{
	return gap_ns > MISSED_TICKS * pp_process.tick_ns + thread->period_ns;
}

uint64_t pp_timer_missed_ns(const struct pp_thread *thread, uint64_t cpu_ns)
{
	uint64_t accounted_ns = thread->accounted_cpu_ns;
	uint64_t gap_ns = cpu_ns - PP_MIN(cpu_ns, accounted_ns);

	return thread->source != PP_TRIGGER_NONE && pp_timer_is_long_gap(thread, gap_ns) ? gap_ns
											 : 0;
}

void pp_timer_stop(struct pp_thread *thread)
{
	int id = atomic_exchange(&thread->timer_id, -1);

	if (id >= 0) {
		pp_sys(SYS_timer_delete, id);
		timers--;
	}
}

static void stop(struct pp_thread *thread, uint64_t cpu_ns)
{
	pp_timer_stop(thread);
	pp_perf_event_close(thread);
	thread->source = PP_TRIGGER_NONE;
	thread->excess_ns = 0;
	thread->watch.polled_cpu_ns = cpu_ns;
	thread->watch.judge_at_ns = 0;
}

void pp_engine_stop(struct pp_thread *thread)
{
	stop(thread, 0);
	thread->plan_number = pp_plan.number - 1;
}

/* The handler finds a perf event's thread through thread-local storage. */
static void start_perf(struct pp_thread *thread)
{
	long result = is_perf_denied || thread->is_adopted || !pp_on_sampler()
			      ? -EMFILE
			      : pp_perf_event_open(thread);
	int timer_id = thread->timer_id;

	if (result == 0) {
		thread->source = PP_TRIGGER_NEW_PERF;
		/* From now on the timer is there to see system time, and must see every tick. */
		if (timer_id >= 0 && thread->period_ns > pp_process.tick_ns / 2)
			set_timer(timer_id, 1, pp_process.tick_ns / 2);
		return;
	}
	if (result == -ESRCH)
		return;
	thread->watch.was_refused_perf = true;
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
	bool is_on_perf = thread->watch.perf_fd >= 0;
	bool wants_perf = pp_process.settings.engine == PP_ENGINE_AUTO
				  ? pp_auto_wants_perf(thread)
				  : pp_process.settings.engine == PP_ENGINE_PERF;

	if (wants_perf && !is_on_perf) {
		start_perf(thread);
	} else if (is_on_perf && !wants_perf && thread->timer_id >= 0) {
		pp_perf_event_close(thread);
		thread->source = PP_TRIGGER_TIMER;
		set_timer(thread->timer_id, thread->period_ns, thread->period_ns);
	}
}

static void start(struct pp_thread *thread, uint64_t cpu_ns, int64_t budget)
{
	if (thread->is_adopted)
		thread->is_signal_blocked = pp_proc_thread_blocks_signal(thread->tid, pp_signal);
	if (thread->is_signal_blocked || start_timer(thread, cpu_ns, budget) ||
	    budget < timer_budget)
		return;
	is_short_of_timers = true;
	thread->accounted_cpu_ns = cpu_ns;
	if (pp_process.settings.engine != PP_ENGINE_TIMER && !thread->watch.was_refused_perf)
		start_perf(thread);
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
static uint64_t silence_ns(const struct pp_thread *thread, uint64_t now_ns)
{
	uint64_t since_ns = PP_MAX(thread->watch.sampled_ns, thread->start_ns);

	return now_ns - PP_MIN(now_ns, since_ns);
}

/* A thread with no source gets one, if it can, as soon as it uses the CPU. */
static void poll_unsampled(struct pp_thread *thread, uint64_t now_ns, bool is_urgent)
{
	struct pp_watch *watch = &thread->watch;
	bool is_ending = thread->state & PP_THREAD_ENDING;
	uint64_t cpu_ns = cpu_ns_of(thread);

	if (cpu_ns <= watch->polled_cpu_ns + (is_ending || is_urgent ? 0 : PP_MS_NS))
		return;
	pp_samples_write_unseen(thread, PP_RUNNING,
				thread->state & PP_THREAD_ENDED ? thread->end_ns : now_ns,
				cpu_ns - watch->polled_cpu_ns);
	watch->polled_cpu_ns = cpu_ns;
	watch->sampled_ns = now_ns;
	pp_counter_add(PP_COUNT_UNSAMPLED_THREADS, !watch->was_counted_unsampled);
	watch->was_counted_unsampled = true;
	if (!is_ending)
		start(thread, cpu_ns, timer_budget);
}

void pp_engine_update(struct pp_thread *thread, uint64_t now_ns)
{
	bool is_ending = thread->state & PP_THREAD_ENDING;
	bool is_idle = silence_ns(thread, now_ns) > PP_SECOND_NS / 4;

	if (thread->plan_number != pp_plan.number) {
		stop(thread, cpu_ns_of(thread));
		thread->plan_number = pp_plan.number;
		thread->period_ns = pp_plan.period_ns;
		if (thread->period_ns > 0 && !is_ending)
			start(thread, thread->watch.polled_cpu_ns,
			      PP_MAX(timer_budget / 2, PP_MIN(timer_budget, 1)));
	} else if (thread->period_ns > 0) {
		bool was_signal_blocked = atomic_exchange(&thread->was_signal_blocked, false);

		if (thread->source != PP_TRIGGER_NONE && was_signal_blocked)
			stop(thread, thread->accounted_cpu_ns);
		else if (thread->source != PP_TRIGGER_NONE && is_short_of_timers && is_idle &&
			 timers >= timer_budget)
			stop(thread, cpu_ns_of(thread));
		if (thread->source == PP_TRIGGER_NONE)
			poll_unsampled(thread, now_ns, was_signal_blocked);
	}
	if (is_ending || thread->source == PP_TRIGGER_NONE || thread->watch.was_refused_perf)
		return;
	follow_engine(thread);
	pp_perf_event_vary(thread);
}

void pp_engine_find_missed(uint64_t now_ns)
{
	static uint32_t slot;
	uint32_t count = pp_thread_slots;

	if (pp_process.settings.engine != PP_ENGINE_AUTO || is_perf_denied)
		return;
	for (uint32_t i = 0; i < PP_MIN(count, (uint32_t)POLLED_THREADS); i++) {
		struct pp_thread *thread = pp_threads[slot = (slot + 1) % count];

		if (!is_timed(thread) || (thread->state & ~PP_THREAD_TRACKED) != PP_THREAD_LIVE ||
		    !pp_timer_is_long_gap(thread, silence_ns(thread, now_ns)))
			continue;
		uint64_t missed_ns = pp_timer_missed_ns(thread, cpu_ns_of(thread));

		if (missed_ns > 0 && pp_thread_track(thread))
			thread->watch.timer_gap_ns = missed_ns;
	}
}

void pp_engine_write_missed(struct pp_thread *thread, uint64_t end_ns)
{
	uint64_t missed_ns = pp_timer_missed_ns(thread, cpu_ns_of(thread));

	if (missed_ns == 0 || !pp_thread_track(thread))
		return;
	thread->accounted_cpu_ns += missed_ns;
	pp_thread_refresh_name(thread, end_ns);
	pp_samples_write_unseen(thread, PP_RUNNING, end_ns, missed_ns);
}

void pp_engine_after_fork(void)
{
	timers = 0;
	is_perf_denied = is_short_of_timers = false;
	pp_auto_after_fork();
	pp_plan_set(0, false);
}
