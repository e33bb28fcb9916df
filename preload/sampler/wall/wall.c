#include "preload/sampler/wall/wall.h"

#include "preload/sampler/record/thread_log.h"
#include "preload/sampler/wall/account.h"
#include "preload/sampler/wall/probe.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/wall_schedule.h"

enum {
	/*
	 * A wait, or a stretch with none, is observed again after a sixteenth of its age, which
	 * bounds the error at its end.
	 */
	AGE_DIVISOR = 16,
	/* Blocked time that this many observations have all missed is written as unknown. */
	MISSED_OBSERVATIONS = 8,
	/* Among this many threads, waits are left alone for longer. */
	MANY_THREADS = 256,
	MANY_AGE_DIVISOR = 2,
};

#define LONGEST_MANY_GAP_NS (260 * PP_MS_NS)
#define LONGEST_GAP_NS (130 * PP_MS_NS)
#define LONGEST_BUSY_GAP_NS (9 * PP_MS_NS)

struct wall_thread {
	struct pp_wall_account account;
	struct pp_probe probe;
	uint64_t steady_ns; /* since when it has been in one wait, or in none */
	bool is_started;    /* the account and the probe are in use */
	bool was_ever_started;
};

PP_DEFINE_THREAD_PART(struct wall_thread, wall_of, wall_part)

uint64_t pp_wall_interval_ns(void)
{
	return PP_MAX((uint64_t)pp_plan.period_ns, PP_MS_NS);
}

bool pp_wall_is_waiting(struct pp_thread *thread)
{
	return wall_of(thread)->account.is_waiting;
}

/* A thread that began under this plan is accounted from its start, when its clocks read 0. */
static void begin(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns)
{
	struct wall_thread *wall = wall_of(thread);
	struct pp_wall_reading first = { .time_ns = thread->start_ns };

	wall->probe = pp_probe_open(thread);
	if (thread->start_ns < pp_plan.since_ns || thread->is_adopted || wall->was_ever_started) {
		first = (struct pp_wall_reading){ .time_ns = now_ns, .cpu_ns = cpu_ns };
		pp_probe_delay(&wall->probe, thread, &first.delay_ns);
	}
	wall->account = pp_wall_account_from(first);
	wall->steady_ns = now_ns;
	wall->is_started = wall->was_ever_started = true;
}

static void take_reading(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns,
			 bool is_running)
{
	struct wall_thread *wall = wall_of(thread);
	struct pp_wall_reading reading = { .time_ns = now_ns, .cpu_ns = cpu_ns };
	bool has_delay = pp_probe_delay(&wall->probe, thread, &reading.delay_ns);

	pp_wall_account_read(&wall->account, reading, has_delay, is_running);
}

static void write_wait_end(struct pp_thread *thread, uint64_t seen_ns, bool is_blocked_again)
{
	struct pp_wall_account *account = &wall_of(thread)->account;

	if (!account->is_waiting)
		return;
	uint64_t growth_ns = pp_wall_close_wait(account, seen_ns, is_blocked_again);

	pp_log_end_sample(thread, account->wait_since_ns + growth_ns,
			  account->wait_weight_ns + growth_ns, growth_ns);
}

static void write_wait(struct pp_thread *thread, struct pp_stream_sample *sample)
{
	struct pp_wall_account *account = &wall_of(thread)->account;

	sample->time_ns = account->latest.time_ns;
	sample->weight = pp_wall_open_wait(account);
	sample->flags |= PP_SAMPLE_OPEN;
	pp_log_sample(thread, sample);
}

static void write_runnable(struct pp_thread *thread, uint64_t least_ns)
{
	struct pp_wall_account *account = &wall_of(thread)->account;
	struct pp_stream_sample sample = pp_thread_log(thread)->latest;

	sample.weight = pp_wall_take_runnable(account, least_ns);
	if (sample.weight == 0)
		return;
	sample.time_ns = account->latest.time_ns;
	sample.activity = PP_RUNNABLE;
	sample.flags &= PP_SAMPLE_BY_FRAME_POINTER | PP_SAMPLE_UNTIMED_WAIT;
	sample.stop = sample.depth > 0 ? sample.stop : PP_STOP_UNSEEN;
	pp_log_sample(thread, &sample);
}

static void write_unseen_blocked(struct pp_thread *thread, uint64_t least_ns)
{
	struct pp_wall_account *account = &wall_of(thread)->account;
	uint64_t weight_ns = pp_wall_take_blocked(account, least_ns);

	if (weight_ns > 0)
		pp_log_unseen(thread, PP_ACTIVITY_UNKNOWN, account->latest.time_ns, weight_ns);
}

/* For a thread that has run since the last observation, or was not waiting then. */
static void observe_fully(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns)
{
	struct wall_thread *wall = wall_of(thread);
	struct pp_wall_account *account = &wall->account;
	uint64_t seen_ns = account->latest.time_ns, interval_ns = pp_wall_interval_ns();
	int64_t pending_ns = pp_wall_pending_blocked_ns(account);
	bool has_run = cpu_ns != account->latest.cpu_ns;
	struct pp_stream_sample sample = { .activity = PP_ACTIVITY_UNKNOWN,
					   .stop = PP_STOP_UNSEEN };
	enum pp_activity activity = pp_probe_activity(&wall->probe, thread, &sample);
	/*
	 * A stack counts only if the clock has stood still. With no /proc, the clock alone decides.
	 */
	bool is_waiting = activity == PP_BLOCKED
				  ? pp_clock_ns(pp_thread_clock(thread->tid)) == cpu_ns
				  : activity == PP_ACTIVITY_UNKNOWN && !has_run;

	pp_log_name(thread, now_ns);
	take_reading(thread, now_ns, cpu_ns, activity == PP_RUNNING);

	bool has_missed_a_wait =
		pp_wall_pending_blocked_ns(account) - pending_ns > (int64_t)(now_ns - seen_ns) / 32;

	if (is_waiting || account->is_waiting || has_missed_a_wait)
		wall->steady_ns = now_ns;
	write_wait_end(thread, seen_ns, activity == PP_BLOCKED);
	pp_log_drain(thread);
	if (pp_thread_log(thread)->latest.depth > 0)
		write_runnable(thread, interval_ns);
	if (is_waiting)
		write_wait(thread, &sample);
	else if (has_run)
		write_unseen_blocked(thread, (MISSED_OBSERVATIONS + 1) *
						     PP_MAX(interval_ns, now_ns - seen_ns));
}

/*
 * Gaps are the interval times a power of two, and aligned, so that idle threads fall due together.
 */
static uint64_t next_due_ns(const struct wall_thread *wall, uint64_t now_ns)
{
	uint64_t age_ns = now_ns - wall->steady_ns, gap_ns = pp_wall_interval_ns(), longest_ns;

	if (!wall->account.is_waiting)
		longest_ns = PP_MIN(LONGEST_BUSY_GAP_NS, age_ns / AGE_DIVISOR);
	else if (pp_threads.count > MANY_THREADS)
		longest_ns = PP_MIN(LONGEST_MANY_GAP_NS, age_ns / MANY_AGE_DIVISOR);
	else
		longest_ns = PP_MIN(LONGEST_GAP_NS, age_ns / AGE_DIVISOR);
	while (2 * gap_ns <= longest_ns)
		gap_ns *= 2;
	return (now_ns / gap_ns + 1) * gap_ns;
}

uint64_t pp_wall_observe(struct pp_thread *thread)
{
	struct wall_thread *wall = wall_of(thread);
	uint64_t cpu_ns = pp_clock_ns(pp_thread_clock(thread->tid)), now_ns = pp_now_ns();

	if (cpu_ns == 0)
		return now_ns + LONGEST_GAP_NS;
	if (!wall->is_started)
		begin(thread, now_ns, cpu_ns);
	if (wall->account.is_waiting && cpu_ns == wall->account.latest.cpu_ns)
		wall->account.latest.time_ns = now_ns;
	else if (wall->account.first.time_ns != now_ns)
		observe_fully(thread, now_ns, cpu_ns);
	return next_due_ns(wall, now_ns);
}

void pp_wall_flush(struct pp_thread *thread, uint64_t end_ns)
{
	struct wall_thread *wall = wall_of(thread);
	bool has_ended = thread->state & PP_THREAD_ENDED;

	if (!wall->is_started && !pp_plan.is_wall)
		return;
	uint64_t cpu_ns =
		has_ended ? thread->end_cpu_ns : pp_clock_ns(pp_thread_clock(thread->tid));

	if (!wall->is_started)
		begin(thread, end_ns, cpu_ns);
	const struct pp_wall_reading seen = wall->account.latest;

	/* A thread that exited unseen has no clock to read, and nothing more is known of it. */
	if (cpu_ns > 0 && end_ns > seen.time_ns)
		take_reading(thread, end_ns, PP_MAX(cpu_ns, seen.cpu_ns), false);
	write_wait_end(thread, seen.time_ns, false);
	write_runnable(thread, PP_MS_NS / 10);
	write_unseen_blocked(thread, has_ended ? PP_MS_NS / 10 : pp_wall_interval_ns());
	pp_wall_due_ns[thread->slot] = 0;
}

void pp_wall_forget(struct pp_thread *thread)
{
	struct wall_thread *wall = wall_of(thread);

	if (wall->is_started)
		pp_probe_close(&wall->probe);
	wall->is_started = wall->account.is_waiting = false;
}
