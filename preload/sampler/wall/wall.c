#include "preload/sampler/wall/wall.h"

#include "format/wall/account.h"
#include "preload/sampler/record/thread_log.h"
#include "preload/sampler/wall/lock_waits.h"
#include "preload/sampler/wall/probe.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/wall_schedule.h"

struct wall_thread {
	struct pp_wall_account account;
	struct pp_probe probe;
	struct pp_lock_wait lock_wait; /* of its open sample */
	uint64_t steady_ns;	       /* since when it has been in one wait, or in none */
	uint64_t checked_ns; /* when it was last seen to be blocked, and not just standing still */
	uint64_t gap_ns;     /* from its latest observation to the next, as planned */
	bool is_started;     /* the account and the probe are in use */
	bool was_ever_started;
	bool holds_new_lock; /* one that was not being watched when its stack was taken */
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
		pp_probe_delay(&wall->probe, thread, &first);
	}
	wall->account = pp_wall_account_from(first);
	wall->steady_ns = now_ns;
	wall->is_started = wall->was_ever_started = true;
}

/* With no /proc the clock alone decides, and a thread that has not run counts as blocked. */
static enum pp_wall_position position_of(struct pp_thread *thread, enum pp_activity activity,
					 uint64_t cpu_ns)
{
	if (pp_clock_ns(pp_thread_clock(thread->tid)) != cpu_ns)
		return PP_WALL_ON_CPU;
	if (activity == PP_ACTIVITY_UNKNOWN)
		return cpu_ns == wall_of(thread)->account.latest.cpu_ns ? PP_WALL_BLOCKED
									: PP_WALL_ON_CPU;
	return activity == PP_BLOCKED ? PP_WALL_BLOCKED : PP_WALL_QUEUED;
}

static void drain(struct pp_thread *thread)
{
	struct pp_thread_log *log = pp_thread_log(thread);

	pp_log_drain(thread);
	pp_wall_account_placed(&wall_of(thread)->account, log->placed_ns);
	log->placed_ns = 0;
}

/* `now_ns`, `cpu_ns` and `activity` were read in that order. */
static void take_reading(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns,
			 enum pp_activity activity)
{
	struct wall_thread *wall = wall_of(thread);
	struct pp_wall_reading reading = { .time_ns = now_ns,
					   .cpu_ns = cpu_ns,
					   .position = position_of(thread, activity, cpu_ns) };

	pp_probe_delay(&wall->probe, thread, &reading);
	drain(thread);
	reading.ran_ns = pp_thread_log(thread)->sampled_ns;
	pp_wall_account_read(&wall->account, reading);
	wall->checked_ns = now_ns;
}

static void write_wait_end(struct pp_thread *thread, bool is_blocked_again)
{
	struct pp_wall_account *account = &wall_of(thread)->account;

	if (!account->is_waiting)
		return;
	struct pp_wall_ending ending = pp_wall_close_wait(account, is_blocked_again);

	pp_log_end_sample(thread, account->wait.since_ns + ending.growth_ns,
			  account->wait.weight_ns + ending.growth_ns, ending);
}

/* A holder that fell asleep before anyone waited for its lock needs a new sample, with the mark. */
static void watch_lock(const struct pp_lock_wait *wait, bool is_news, uint64_t now_ns)
{
	uint32_t tid = pp_lock_waits_watch(wait, is_news, now_ns);
	struct pp_thread *holder = tid != 0 ? pp_thread_find(tid) : NULL;

	if (holder && (holder->state & PP_THREAD_TRACKED) && pp_wall_is_waiting(holder)) {
		wall_of(holder)->holds_new_lock = true;
		pp_wall_observe_soon(holder);
	}
}

static void write_wait(struct pp_thread *thread, struct pp_stream_sample *sample)
{
	struct pp_wall_account *account = &wall_of(thread)->account;

	sample->time_ns = account->latest.time_ns;
	sample->weight = pp_wall_open_wait(account);
	sample->flags |= PP_SAMPLE_OPEN;
	pp_log_sample(thread, sample);
}

static void write_unplaced(struct pp_thread *thread, enum pp_activity activity, uint64_t weight_ns)
{
	if (weight_ns > 0)
		pp_log_unseen(thread, activity, wall_of(thread)->account.latest.time_ns, weight_ns);
}

/* For a thread that has run since the last observation, or has no open sample that still holds. */
static void observe_fully(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns)
{
	struct wall_thread *wall = wall_of(thread);
	struct pp_wall_account *account = &wall->account;
	uint64_t since_ns = now_ns - account->latest.time_ns, interval_ns = pp_wall_interval_ns();
	uint64_t blocked_ns = account->blocked_ns;
	struct pp_stream_sample sample;
	struct pp_blocked_call call;
	enum pp_activity activity = pp_probe_activity(&wall->probe, thread, &sample, &call);

	wall->lock_wait = pp_lock_wait_begin(&pp_own_lock_process, &call);
	watch_lock(&wall->lock_wait, !wall->holds_new_lock, now_ns);
	wall->holds_new_lock = false;
	pp_lock_waits_annotate(thread->tid, &wall->lock_wait, now_ns, &sample);
	take_reading(thread, now_ns, cpu_ns, activity);
	pp_log_name(thread, now_ns);

	/* The stack counts only if the clock has stood still. */
	bool is_waiting = account->latest.position == PP_WALL_BLOCKED;
	bool has_missed_a_wait = account->blocked_ns > blocked_ns + since_ns / 32;

	if (is_waiting || account->is_waiting || has_missed_a_wait)
		wall->steady_ns = now_ns;
	write_wait_end(thread, activity == PP_BLOCKED);
	write_unplaced(thread, PP_RUNNABLE, pp_wall_take_runnable(account, interval_ns, false));
	if (is_waiting)
		write_wait(thread, &sample);
	else
		write_unplaced(thread, PP_ACTIVITY_UNKNOWN,
			       pp_wall_take_blocked(account, (PP_WALL_MISSED_OBSERVATIONS +
							      1) * PP_MAX(interval_ns, since_ns)));
}

/*
 * A clock that stands still is also that of a thread that was woken and has no CPU yet. To tell the
 * two apart costs more than the clock does, so a wait that has lasted long is checked less often.
 */
static void observe_still(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns)
{
	struct wall_thread *wall = wall_of(thread);
	bool is_blocked = wall->account.latest.position == PP_WALL_BLOCKED;

	if (is_blocked &&
	    now_ns - wall->checked_ns >= (now_ns - wall->steady_ns) / PP_WALL_AGE_DIVISOR) {
		is_blocked = pp_probe_state(&wall->probe, thread) != PP_RUNNING;
		wall->checked_ns = now_ns;
	}
	if (is_blocked)
		pp_wall_account_idle(&wall->account, now_ns);
	else
		take_reading(thread, now_ns, cpu_ns, PP_RUNNING);
}

/* A lock can change hands while the thread sleeps on. Its wait keeps its age. */
static void follow_locks(struct pp_thread *thread, uint64_t cpu_ns)
{
	struct wall_thread *wall = wall_of(thread);
	uint64_t steady_ns = wall->steady_ns;

	if (wall->account.latest.position != PP_WALL_BLOCKED)
		return;
	bool has_new_holder = pp_lock_wait_follow(&pp_own_lock_process, &wall->lock_wait);

	watch_lock(&wall->lock_wait, false, wall->account.latest.time_ns);
	if (!has_new_holder && !wall->holds_new_lock)
		return;
	observe_fully(thread, wall->account.latest.time_ns, cpu_ns);
	if (wall->account.is_waiting)
		wall->steady_ns = steady_ns;
}

uint64_t pp_wall_observe(struct pp_thread *thread)
{
	struct wall_thread *wall = wall_of(thread);
	uint64_t now_ns = pp_now_ns(), cpu_ns = pp_clock_ns(pp_thread_clock(thread->tid));

	if (cpu_ns == 0)
		return now_ns + PP_WALL_LONGEST_GAP_NS;
	if (!wall->is_started)
		begin(thread, now_ns, cpu_ns);
	if (wall->account.is_waiting && cpu_ns == wall->account.latest.cpu_ns) {
		observe_still(thread, now_ns, cpu_ns);
		follow_locks(thread, cpu_ns);
	} else if (wall->account.first.time_ns != now_ns) {
		observe_fully(thread, now_ns, cpu_ns);
	}
	wall->gap_ns = pp_wall_gap_ns(pp_wall_interval_ns(), now_ns - wall->steady_ns,
				      wall->account.is_waiting, pp_threads.count);
	return (now_ns / wall->gap_ns + 1) * wall->gap_ns;
}

void pp_wall_flush(struct pp_thread *thread, uint64_t end_ns)
{
	struct wall_thread *wall = wall_of(thread);
	struct pp_wall_account *account = &wall->account;
	bool has_ended = thread->state & PP_THREAD_ENDED;

	if (!wall->is_started && !pp_plan.is_wall)
		return;
	uint64_t cpu_ns =
		has_ended ? thread->end_cpu_ns : pp_clock_ns(pp_thread_clock(thread->tid));

	if (!wall->is_started)
		begin(thread, end_ns, cpu_ns);
	drain(thread);

	/* A thread that exited unseen has no clock to read, and nothing more is known of it. */
	bool has_news = cpu_ns > 0 && end_ns > account->latest.time_ns;

	cpu_ns = PP_MAX(cpu_ns, account->latest.cpu_ns);
	if (has_news && has_ended)
		pp_wall_account_end(account, end_ns, cpu_ns,
				    pp_preemption_awake_wait_ns(&thread->switches), wall->gap_ns);
	else if (has_news)
		take_reading(thread, end_ns, cpu_ns, pp_probe_state(&wall->probe, thread));
	write_wait_end(thread, false);
	write_unplaced(thread, PP_RUNNABLE, pp_wall_take_runnable(account, PP_MS_NS / 10, true));
	write_unplaced(
		thread, PP_ACTIVITY_UNKNOWN,
		pp_wall_take_rest(account, has_ended ? PP_MS_NS / 10 : pp_wall_interval_ns()));
	pp_wall_due_ns[thread->slot] = 0;
}

void pp_wall_forget(struct pp_thread *thread)
{
	struct wall_thread *wall = wall_of(thread);

	if (wall->is_started)
		pp_probe_close(&wall->probe);
	wall->is_started = wall->account.is_waiting = false;
	pp_thread_log(thread)->placed_ns = 0;
}
