#include "preload/sources.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

#include "preload/census.h"
#include "preload/events.h"
#include "preload/proc_threads.h"
#include "preload/process.h"
#include "preload/sampler.h"
#include "preload/samples.h"
#include "preload/signals.h"
#include "preload/text.h"

/* Descriptors that perf events leave free, for files and sockets. */
enum { SPARE_DESCRIPTORS = 24 };

enum { SHORT_LIFE_TICKS = 3, MISSED_TICKS = 10 };

#define JUDGED_SPAN_NS (100 * PP_MS_NS)
#define BRIEF_RUN_NS (PP_MS_NS / 10)

struct pp_plan pp_plan;

/* Each timer takes one of the user's pending signals, and the host must keep its share. */
static _Atomic int64_t timers, timer_budget;
static _Atomic int64_t debts_ns[251];
static bool is_perf_denied, is_short_of_timers, has_noted_brief_runs;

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
	uint64_t chance = (thread->start_ns ^ pp_plan.number) * UINT64_C(0x9e3779b97f4a7c15) >> 32;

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
	thread->source = PP_SOURCE_FRESH_TIMER;
	thread->timer_id = id;
	if (thread->life & PP_THREAD_ENDING)
		pp_sources_stop_timer(thread);
	else
		set_timer(id, first_expiry_ns(thread), thread->period_ns);
	return true;
}

void pp_sources_begin(struct pp_thread *thread)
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

void pp_sources_end(struct pp_thread *thread, uint64_t cpu_ns)
{
	bool is_timed =
		thread->source == PP_SOURCE_FRESH_TIMER || thread->source == PP_SOURCE_TIMER;

	if (is_timed && thread->debt_ns && cpu_ns > 0 &&
	    cpu_ns < SHORT_LIFE_TICKS * pp_process.tick_ns)
		*thread->debt_ns +=
			(int64_t)(cpu_ns - thread->accounted_cpu_ns - thread->advance_ns);
}

uint64_t pp_sources_missed_ns(const struct pp_thread *thread, uint64_t cpu_ns)
{
	uint64_t accounted_ns = thread->accounted_cpu_ns;
	uint64_t usual_ns = MISSED_TICKS * pp_process.tick_ns + thread->period_ns;

	return thread->source != PP_SOURCE_NONE && cpu_ns > accounted_ns + usual_ns
		       ? cpu_ns - accounted_ns
		       : 0;
}

void pp_sources_stop_timer(struct pp_thread *thread)
{
	int id = atomic_exchange(&thread->timer_id, -1);

	if (id >= 0) {
		pp_sys(SYS_timer_delete, id);
		timers--;
	}
}

static void stop(struct pp_thread *thread, uint64_t cpu_ns)
{
	pp_sources_stop_timer(thread);
	if (thread->watch.perf_fd >= 0)
		pp_sys(SYS_close, thread->watch.perf_fd);
	thread->watch.perf_fd = -1;
	thread->source = PP_SOURCE_NONE;
	thread->watch.polled_cpu_ns = cpu_ns;
	thread->watch.judge_at_ns = 0;
}

void pp_sources_stop(struct pp_thread *thread)
{
	stop(thread, 0);
	thread->plan_number = pp_plan.number - 1;
}

static long open_perf(struct pp_thread *thread)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = PERF_ATTR_SIZE_VER0,
					      .config = PERF_COUNT_SW_TASK_CLOCK,
					      .sample_period = thread->period_ns,
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };
	const struct f_owner_ex owner = { F_OWNER_TID, thread->tid };

	/* A filter that came from outside cannot be read, and many kill for this call. */
	if (pp_process.settings.engine == PP_ENGINE_AUTO && pp_sys(SYS_prctl, PR_GET_SECCOMP) != 0)
		return -EPERM;
	long fd = pp_sys(SYS_perf_event_open, &attr, thread->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return fd;
	if ((uint64_t)fd + SPARE_DESCRIPTORS < pp_limit(RLIMIT_NOFILE) &&
	    pp_sys(SYS_fcntl, fd, F_SETOWN_EX, &owner) == 0 &&
	    pp_sys(SYS_fcntl, fd, F_SETSIG, pp_signal) == 0 &&
	    pp_sys(SYS_fcntl, fd, F_SETFL, O_ASYNC) == 0)
		return fd;
	pp_sys(SYS_close, fd);
	return -EMFILE;
}

/* The handler finds a perf event's thread through thread-local storage. */
static bool start_perf(struct pp_thread *thread)
{
	long fd = is_perf_denied || thread->is_adopted || !pp_on_sampler() ? -EMFILE
									   : open_perf(thread);
	int timer_id = thread->timer_id;

	if (fd >= 0) {
		thread->watch.perf_fd = fd;
		thread->source = PP_SOURCE_FRESH_PERF;
		/* From now on the timer is there to see system time, and must see every tick. */
		if (timer_id >= 0 && thread->period_ns > pp_process.tick_ns / 2)
			set_timer(timer_id, 1, pp_process.tick_ns / 2);
		return true;
	}
	if (fd == -ESRCH)
		return false;
	thread->watch.was_refused_perf = true;
	pp_count(PP_COUNT_TIMER_FALLBACKS, 1);
	if (fd != -EMFILE && fd != -ENFILE && fd != -ENOMEM) {
		is_perf_denied = true;
		pp_note("perf events are not available, so timers took the samples, at the "
			"kernel's "
			"tick rate at most",
			-fd);
	}
	return false;
}

/* Its mean time on the CPU between two context switches, since the last call; 0 if unknown. */
static uint64_t mean_run_ns(struct pp_thread *thread)
{
	struct pp_watch *watch = &thread->watch;
	char line[96];
	const char *text = line;

	if (pp_proc_thread_read(thread->tid, "schedstat", line, sizeof(line)) <= 0)
		return 0;
	uint64_t cpu_ns = pp_take_number(&text, 10) - watch->judged_cpu_ns;

	pp_take_number(&text, 10);
	uint64_t runs = pp_take_number(&text, 10) - watch->judged_runs;

	watch->judged_cpu_ns += cpu_ns;
	watch->judged_runs += runs;
	return runs > 0 ? cpu_ns / runs : 0;
}

static void go_back_to_timer(struct pp_thread *thread)
{
	pp_sys(SYS_close, thread->watch.perf_fd);
	thread->watch.perf_fd = -1;
	thread->source = PP_SOURCE_TIMER;
	set_timer(thread->timer_id, thread->period_ns, thread->period_ns);
}

/*
 * Opening an event can take milliseconds, so a thread has to earn it. And an event programs a
 * hardware timer at each context switch, which in a virtual machine can double the cost of a thread
 * that runs only briefly between two.
 */
static void choose_engine(struct pp_thread *thread)
{
	struct pp_watch *watch = &thread->watch;
	bool is_on_perf = watch->perf_fd >= 0;

	if (thread->period_ns >= pp_process.tick_ns ||
	    watch->weight_ns < (watch->judge_at_ns ?: 3 * pp_process.tick_ns))
		return;
	watch->judge_at_ns = watch->weight_ns + JUDGED_SPAN_NS;
	uint64_t run_ns = mean_run_ns(thread),
		 brief_ns = PP_MIN(BRIEF_RUN_NS, thread->period_ns / 4);

	/* Tasks are often woken by timers that are in step with the tick, which then misses them.
	 */
	if (pp_process.settings.async || run_ns == 0 ||
	    run_ns >= (is_on_perf ? brief_ns : 2 * brief_ns)) {
		if (!is_on_perf)
			start_perf(thread);
		return;
	}
	if (is_on_perf && thread->timer_id >= 0)
		go_back_to_timer(thread);
	if (!has_noted_brief_runs)
		pp_note("threads that switch context very often were sampled at the kernel's tick "
			"rate, "
			"since perf events would slow them; --engine perf overrides this",
			0);
	has_noted_brief_runs = true;
}

static void start(struct pp_thread *thread, uint64_t cpu_ns, int64_t budget)
{
	if (thread->is_adopted)
		thread->is_deaf = pp_proc_thread_blocks_signal(thread->tid, pp_signal);
	if (thread->is_deaf || start_timer(thread, cpu_ns, budget) || budget < timer_budget)
		return;
	is_short_of_timers = true;
	thread->accounted_cpu_ns = cpu_ns;
	if (pp_process.settings.engine != PP_ENGINE_TIMER && !thread->watch.was_refused_perf)
		start_perf(thread);
}

bool pp_sources_need_care(const struct pp_thread *thread)
{
	return thread->plan_number != pp_plan.number ||
	       (pp_plan.period_ns > 0 && (thread->timer_id < 0 || is_short_of_timers ||
					  pp_process.settings.engine == PP_ENGINE_PERF));
}

static uint64_t cpu_ns_of(const struct pp_thread *thread)
{
	return thread->life & PP_THREAD_ENDED ? thread->end_cpu_ns
					      : pp_clock_ns(pp_thread_clock(thread->tid));
}

/* A thread with no source gets one, if it can, as soon as it uses the CPU. */
static void poll_unsampled(struct pp_thread *thread, uint64_t now_ns, bool is_urgent)
{
	struct pp_watch *watch = &thread->watch;
	bool is_ending = thread->life & PP_THREAD_ENDING;
	uint64_t cpu_ns = cpu_ns_of(thread);

	if (cpu_ns <= watch->polled_cpu_ns + (is_ending || is_urgent ? 0 : PP_MS_NS))
		return;
	pp_samples_write_unseen(thread, PP_RUNNING,
				thread->life & PP_THREAD_ENDED ? thread->end_ns : now_ns,
				cpu_ns - watch->polled_cpu_ns);
	watch->polled_cpu_ns = cpu_ns;
	watch->sampled_ns = now_ns;
	pp_count(PP_COUNT_UNSAMPLED_THREADS, !watch->was_counted_unsampled);
	watch->was_counted_unsampled = true;
	if (!is_ending)
		start(thread, cpu_ns, timer_budget);
}

void pp_sources_tend(struct pp_thread *thread, uint64_t now_ns)
{
	bool is_ending = thread->life & PP_THREAD_ENDING;
	bool is_idle =
		now_ns > PP_MAX(thread->watch.sampled_ns, thread->start_ns) + PP_SECOND_NS / 4;

	if (thread->plan_number != pp_plan.number) {
		stop(thread, cpu_ns_of(thread));
		thread->plan_number = pp_plan.number;
		thread->period_ns = pp_plan.period_ns;
		if (thread->period_ns > 0 && !is_ending)
			start(thread, thread->watch.polled_cpu_ns,
			      PP_MAX(timer_budget / 2, PP_MIN(timer_budget, 1)));
	} else if (thread->period_ns > 0) {
		bool was_deaf = atomic_exchange(&thread->was_deaf, false);

		if (thread->source != PP_SOURCE_NONE && was_deaf)
			stop(thread, thread->accounted_cpu_ns);
		else if (thread->source != PP_SOURCE_NONE && is_short_of_timers && is_idle &&
			 timers >= timer_budget)
			stop(thread, cpu_ns_of(thread));
		if (thread->source == PP_SOURCE_NONE)
			poll_unsampled(thread, now_ns, was_deaf);
	}
	if (is_ending || thread->source == PP_SOURCE_NONE || thread->watch.was_refused_perf)
		return;
	if (pp_process.settings.engine == PP_ENGINE_AUTO)
		choose_engine(thread);
	else if (pp_process.settings.engine == PP_ENGINE_PERF && thread->watch.perf_fd < 0)
		start_perf(thread);
}

void pp_sources_write_missed(struct pp_thread *thread, uint64_t end_ns)
{
	uint64_t missed_ns = pp_sources_missed_ns(thread, cpu_ns_of(thread));

	if (missed_ns == 0 || !pp_thread_watch(thread))
		return;
	thread->accounted_cpu_ns += missed_ns;
	pp_census_read_name(thread, end_ns);
	pp_samples_write_unseen(thread, PP_RUNNING, end_ns, missed_ns);
}

void pp_sources_after_fork(void)
{
	timers = 0;
	is_perf_denied = is_short_of_timers = has_noted_brief_runs = false;
	pp_plan_set(0, false);
}
