#include "preload/signal_safe/state/timer.h"

#include <sys/resource.h>

#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/process.h"

static _Atomic int64_t timer_count;
static _Atomic int64_t queued_elsewhere; /* the user's pending signals and other timers */

/* A relative time is never past, so the kernel fires from a tick and not from this call. */
void pp_timer_set(struct pp_thread *thread, uint64_t first_ns, uint64_t interval_ns)
{
	const struct itimerspec times = { pp_timespec(interval_ns), pp_timespec(first_ns) };
	int id = thread->timer_id;

	if (id >= 0)
		pp_sys(timer_settime, id, 0, &times, NULL);
}

/*
 * Timers fire on ticks. The first expiry is the very next tick or, with a longer period, one of the
 * period's ticks drawn at random. So threads that are shorter than either still add up.
 */
static uint64_t first_expiry_ns(const struct pp_thread *thread)
{
	uint64_t random = pp_random_from(thread->start_ns ^ pp_plan.number);

	return random % thread->period_ns / pp_process.tick_ns * pp_process.tick_ns + 1;
}

/* As the ticks count it. A tick between the two readings makes it low for this once. */
static uint64_t system_time_ns(const struct pp_thread *thread)
{
	uint64_t ticked_ns = pp_clock_ns(pp_thread_ticked_clock(thread->tid));
	uint64_t user_ns = pp_clock_ns(pp_thread_user_clock(thread->tid));

	return ticked_ns - PP_MIN(user_ns, ticked_ns);
}

uint64_t pp_timer_take_system_ns(struct pp_thread *thread)
{
	if (!pp_process.times_user_only || thread->trigger == PP_TRIGGER_NONE)
		return 0;
	uint64_t taken_ns = thread->taken_system_ns, system_ns = system_time_ns(thread);

	if (system_ns <= taken_ns ||
	    !atomic_compare_exchange_strong(&thread->taken_system_ns, &taken_ns, system_ns))
		return 0;
	thread->account.weighed_ns += system_ns - taken_ns;
	pp_counter_add(PP_COUNT_STACKLESS_SYSTEM_NS, system_ns - taken_ns);
	return system_ns - taken_ns;
}

bool pp_timer_start(struct pp_thread *thread, uint64_t cpu_ns, int64_t max_timers)
{
	struct sigevent event = {
		.sigev_value.sival_ptr = (void *)((uintptr_t)thread | PP_TIMER_TAG),
		.sigev_signo = pp_signal,
		.sigev_notify = SIGEV_THREAD_ID,
		._sigev_un._tid = thread->tid,
	};
	int id, clock = pp_process.times_user_only ? pp_thread_user_clock(thread->tid)
						   : pp_thread_clock(thread->tid);

	if (pp_process.times_user_only)
		thread->taken_system_ns = cpu_ns > 0 ? system_time_ns(thread) : 0;
	if (timer_count++ >= max_timers || pp_sys(timer_create, clock, &event, &id) < 0) {
		timer_count--;
		return false;
	}
	thread->account.weighed_ns = cpu_ns;
	thread->trigger = PP_TRIGGER_NEW_TIMER;
	thread->timer_id = id;
	/* A thread that began to end meanwhile found no timer to stop. */
	if (thread->state & PP_THREAD_ENDING)
		pp_timer_stop(thread);
	else
		pp_timer_set(thread, first_expiry_ns(thread), thread->period_ns);
	return true;
}

void pp_timer_stop(struct pp_thread *thread)
{
	int id = atomic_exchange(&thread->timer_id, -1);

	if (id >= 0) {
		pp_sys(timer_delete, id);
		timer_count--;
	}
}

int64_t pp_timer_budget(void)
{
	int64_t half = (int64_t)(pp_limit(RLIMIT_SIGPENDING) / 2);

	return PP_MAX(PP_MIN(half - queued_elsewhere, PP_MAX_THREADS), 0);
}

void pp_timer_count_queued(uint64_t queued)
{
	int64_t others = (int64_t)queued - timer_count;

	queued_elsewhere = PP_MAX(others, 0);
}

int64_t pp_timer_count(void)
{
	return timer_count;
}

void pp_timer_begin_thread(struct pp_thread *thread)
{
	bool is_new = pp_now_ns() < thread->start_ns + PP_MS_NS;

	thread->plan_number = pp_plan.number;
	thread->period_ns = pp_plan.period_ns;
	/* Half of the timers are kept for threads that prove to use the CPU. */
	if (thread->period_ns > 0)
		pp_timer_start(thread, is_new ? 0 : pp_clock_ns(CLOCK_THREAD_CPUTIME_ID),
			       pp_timer_budget() / 2);
}

void pp_timer_end_thread(struct pp_thread *thread, uint64_t cpu_ns)
{
	if (pp_is_on_timer(thread) && thread->shortfall_ns)
		*thread->shortfall_ns +=
			pp_weight_shortfall_ns(&thread->account, cpu_ns, pp_process.tick_ns);
}

bool pp_timer_is_long_gap(const struct pp_thread *thread, uint64_t gap_ns)
{
	return pp_weight_is_long_gap(gap_ns, thread->period_ns, pp_process.tick_ns);
}

uint64_t pp_timer_missed_ns(const struct pp_thread *thread, uint64_t cpu_ns)
{
	uint64_t weighed_ns = thread->account.weighed_ns;
	uint64_t gap_ns = cpu_ns - PP_MIN(cpu_ns, weighed_ns);

	return thread->trigger != PP_TRIGGER_NONE && pp_timer_is_long_gap(thread, gap_ns) ? gap_ns
											  : 0;
}

/* A child inherits no timer. */
static void after_fork(void)
{
	queued_elsewhere += timer_count;
	timer_count = 0;
}

const struct pp_component pp_component_timer = { .after_fork = after_fork };
