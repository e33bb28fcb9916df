/*
 * A thread's life is its CPU time, which its own samples cover, the time that the scheduler says
 * it waited for a CPU, and the rest, in which it was blocked. Both of the latter are kept as
 * accounts. What is owed of blocked time goes to the next wait that a look catches the thread in,
 * and waiting for a CPU goes to its latest stack. A wait is written at once as an open sample,
 * which needs nothing more while the thread's CPU clock stands still.
 */
#include "preload/sampler/wall/wall.h"

#include "preload/sampler/engines/engine.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/sampler/wall/probe.h"
#include "preload/signal_safe/state/sample_buffer.h"

/*
 * A wait, or a stretch with none, is looked at again after a sixteenth of its age, which bounds the
 * error at its end.
 * Blocked time that eight looks have all missed belongs to no wait that will be seen.
 */
enum { AGE_DIVISOR = 16, MISSED_LOOKS = 8 };

/* Among this many threads, waits are left alone for longer. */
enum { CROWD = 256, CROWD_AGE_DIVISOR = 2 };

#define LONGEST_CROWD_GAP_NS (260 * PP_MS_NS)
#define LONGEST_GAP_NS (130 * PP_MS_NS)
#define LONGEST_BUSY_GAP_NS (9 * PP_MS_NS)

/* By slot, and apart from the blocks, so that a pass over idle threads touches little. */
static _Atomic uint64_t due_ns[PP_MAX_THREADS];

static uint64_t look_interval_ns(void)
{
	return PP_MAX((uint64_t)pp_plan.period_ns, PP_MS_NS);
}

static int64_t runnable_owed_ns(const struct pp_wall *wall)
{
	return wall->delay_ns - wall->delay_since_ns - wall->given_runnable_ns;
}

static int64_t blocked_owed_ns(const struct pp_wall *wall)
{
	return wall->look_ns - wall->since_ns - (wall->cpu_ns - wall->cpu_since_ns) -
	       (wall->delay_ns - wall->delay_since_ns) - wall->given_blocked_ns;
}

static void begin(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns)
{
	struct pp_wall *wall = &thread->watch.wall;
	bool is_newborn = thread->start_ns >= pp_plan.since_ns && !thread->is_adopted &&
			  !thread->watch.was_accounted;

	*wall = (struct pp_wall){ .is_started = true, .syscall_fd = -1, .schedstat_fd = -1 };
	thread->watch.was_accounted = true;
	if (!(thread->state & PP_THREAD_ENDED))
		pp_outside_open(thread);
	wall->steady_ns = now_ns;
	wall->since_ns = wall->look_ns = is_newborn ? thread->start_ns : now_ns;
	if (!is_newborn) {
		wall->cpu_since_ns = wall->cpu_ns = cpu_ns;
		pp_outside_delay(thread, &wall->delay_since_ns);
		wall->delay_ns = wall->delay_since_ns;
	}
}

/* Bring the accounts up to now. Without the scheduler's figure, go by the looks on both sides. */
static void update(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns, bool is_running)
{
	struct pp_wall *wall = &thread->watch.wall;
	int64_t off_ns = now_ns - wall->look_ns - (cpu_ns - wall->cpu_ns);

	if (!pp_outside_delay(thread, &wall->delay_ns) && is_running && wall->was_running &&
	    off_ns > 0)
		wall->delay_ns += off_ns;
	wall->look_ns = now_ns;
	wall->cpu_ns = cpu_ns;
	wall->was_running = is_running;
}

/* It held until `seen_ns`. If another follows, the time since is shared between the two. */
static void end_wait(struct pp_thread *thread, uint64_t seen_ns, bool is_followed)
{
	struct pp_wall *wall = &thread->watch.wall;
	int64_t owed_ns = PP_MAX(blocked_owed_ns(wall), 0), sure_ns = seen_ns - wall->wait_since_ns;
	uint64_t growth_ns = is_followed && owed_ns > sure_ns ? (owed_ns + sure_ns) / 2 : owed_ns;

	if (!wall->is_waiting)
		return;
	growth_ns = PP_MIN(growth_ns, wall->look_ns - wall->wait_since_ns);
	wall->is_waiting = false;
	wall->given_blocked_ns += growth_ns;
	pp_sinks_end_sample(thread, wall->wait_since_ns + growth_ns,
			    wall->wait_weight_ns + growth_ns);
}

static void begin_wait(struct pp_thread *thread, struct pp_stream_sample *sample)
{
	struct pp_wall *wall = &thread->watch.wall;

	sample->time_ns = wall->wait_since_ns = wall->look_ns;
	sample->weight = wall->wait_weight_ns = PP_MAX(blocked_owed_ns(wall), 0);
	sample->flags |= PP_SAMPLE_OPEN;
	wall->given_blocked_ns += sample->weight;
	wall->is_waiting = true;
	pp_samples_write(thread, sample);
}

static void give_runnable(struct pp_thread *thread, int64_t least_ns)
{
	struct pp_wall *wall = &thread->watch.wall;
	struct pp_stream_sample sample = thread->watch.latest;

	if (runnable_owed_ns(wall) < least_ns)
		return;
	sample.time_ns = wall->look_ns;
	sample.weight = runnable_owed_ns(wall);
	sample.activity = PP_RUNNABLE;
	sample.flags &= PP_SAMPLE_BY_FRAME_POINTER | PP_SAMPLE_UNTIMED_WAIT;
	sample.stop = sample.depth > 0 ? sample.stop : PP_STOP_UNSEEN;
	wall->given_runnable_ns += sample.weight;
	pp_samples_write(thread, &sample);
}

static void give_up_blocked(struct pp_thread *thread, int64_t least_ns)
{
	struct pp_wall *wall = &thread->watch.wall;
	int64_t owed_ns = blocked_owed_ns(wall);

	if (owed_ns < least_ns)
		return;
	wall->given_blocked_ns += owed_ns;
	pp_samples_write_unseen(thread, PP_ACTIVITY_UNKNOWN, wall->look_ns, owed_ns);
}

static void look_closely(struct pp_thread *thread, uint64_t now_ns, uint64_t cpu_ns)
{
	struct pp_wall *wall = &thread->watch.wall;
	uint64_t seen_ns = wall->look_ns, interval_ns = look_interval_ns();
	int64_t owed_ns = blocked_owed_ns(wall);
	bool has_run = cpu_ns != wall->cpu_ns;
	struct pp_stream_sample sample = { .activity = PP_ACTIVITY_UNKNOWN,
					   .stop = PP_STOP_UNSEEN };
	enum pp_activity activity = pp_blocked_stack_read(thread, &sample);
	bool is_waiting = activity == PP_BLOCKED
				  ? pp_clock_ns(pp_thread_clock(thread->tid)) == cpu_ns
				  : activity == PP_ACTIVITY_UNKNOWN && !has_run;

	pp_thread_refresh_name(thread, now_ns);
	update(thread, now_ns, cpu_ns, activity == PP_RUNNING);
	if (is_waiting || wall->is_waiting ||
	    blocked_owed_ns(wall) - owed_ns > (int64_t)(now_ns - seen_ns) / 32)
		wall->steady_ns = now_ns;
	end_wait(thread, seen_ns, activity == PP_BLOCKED);
	pp_samples_drain(thread);
	if (thread->watch.latest.depth > 0)
		give_runnable(thread, interval_ns);
	if (is_waiting)
		begin_wait(thread, &sample);
	else if (has_run)
		give_up_blocked(thread, (MISSED_LOOKS + 1) * PP_MAX(interval_ns, now_ns - seen_ns));
}

/* Returns when to look again. Gaps are powers of two, so that idle threads fall due together. */
static uint64_t look(struct pp_thread *thread)
{
	struct pp_wall *wall = &thread->watch.wall;
	uint64_t cpu_ns = pp_clock_ns(pp_thread_clock(thread->tid)), now_ns = pp_now_ns();
	uint64_t gap_ns = look_interval_ns();

	if (cpu_ns == 0)
		return now_ns + LONGEST_GAP_NS;
	if (!wall->is_started)
		begin(thread, now_ns, cpu_ns);
	if (wall->is_waiting && cpu_ns == wall->cpu_ns)
		wall->look_ns = now_ns;
	else if (wall->since_ns != now_ns)
		look_closely(thread, now_ns, cpu_ns);
	bool is_in_crowd = wall->is_waiting && pp_thread_slots > CROWD;
	uint64_t longest_ns = is_in_crowd	 ? LONGEST_CROWD_GAP_NS
			      : wall->is_waiting ? LONGEST_GAP_NS
						 : LONGEST_BUSY_GAP_NS;

	longest_ns = PP_MIN(longest_ns, (now_ns - wall->steady_ns) /
						(is_in_crowd ? CROWD_AGE_DIVISOR : AGE_DIVISOR));
	while (2 * gap_ns <= longest_ns)
		gap_ns *= 2;
	return (now_ns / gap_ns + 1) * gap_ns;
}

static uint64_t visit(struct pp_thread *thread, uint64_t now_ns)
{
	if (!pp_thread_track(thread))
		return PP_NEVER;
	if (!(thread->state & PP_THREAD_ENDED))
		return look(thread);
	pp_scan_retire(thread, now_ns);
	return PP_NEVER;
}

uint64_t pp_wall_look(uint64_t now_ns)
{
	uint64_t next_ns = PP_NEVER;

	for (uint32_t slot = 0; slot < pp_thread_slots; slot++) {
		uint64_t slot_ns = due_ns[slot];

		if (slot_ns <= now_ns) {
			uint64_t unchanged = PP_NEVER;

			/* The thread may ask for a look while it gets one. */
			due_ns[slot] = PP_NEVER;
			slot_ns = visit(pp_threads[slot], now_ns);
			if (!atomic_compare_exchange_strong(&due_ns[slot], &unchanged, slot_ns))
				slot_ns = now_ns + look_interval_ns();
		}
		next_ns = PP_MIN(next_ns, slot_ns);
	}
	return next_ns;
}

void pp_wall_flush(struct pp_thread *thread, uint64_t end_ns)
{
	struct pp_wall *wall = &thread->watch.wall;
	bool has_ended = thread->state & PP_THREAD_ENDED;

	if (!wall->is_started && !pp_plan.is_wall)
		return;
	uint64_t cpu_ns =
		has_ended ? thread->end_cpu_ns : pp_clock_ns(pp_thread_clock(thread->tid));

	if (!wall->is_started)
		begin(thread, end_ns, cpu_ns);
	uint64_t seen_ns = wall->look_ns;

	/* Of a thread that left without a word, nothing is known after the latest look. */
	if (cpu_ns > 0 && end_ns > seen_ns)
		update(thread, end_ns, PP_MAX(cpu_ns, wall->cpu_ns), false);
	end_wait(thread, seen_ns, false);
	give_runnable(thread, PP_MS_NS / 10);
	give_up_blocked(thread, has_ended ? PP_MS_NS / 10 : look_interval_ns());
	due_ns[thread->slot] = 0;
}

void pp_wall_forget(struct pp_thread *thread)
{
	if (thread->watch.wall.is_started)
		pp_outside_close(thread);
	thread->watch.wall.is_started = thread->watch.wall.is_waiting = false;
}

void pp_wall_look_soon(const struct pp_thread *thread)
{
	if (pp_plan.is_wall) {
		due_ns[thread->slot] = 0;
		pp_wake_for_wall();
	}
}

void pp_wall_restart(void)
{
	for (uint32_t slot = 0; slot < pp_thread_slots; slot++)
		due_ns[slot] = 0;
}
