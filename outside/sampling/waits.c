#include "outside/sampling/waits.h"

#include "format/wall/blocked_call.h"
#include "outside/sampling/image_log.h"
#include "outside/sampling/lock_waits.h"
#include "outside/sampling/stacks.h"

static uint64_t interval_ns(const struct pp_outside_thread *thread)
{
	return MAX(thread->image->run->period_ns, PP_MS_NS);
}

/*
 * /proc does not tell whether a running thread has a CPU, so it is taken to be queued, which counts
 * no time as blocked until that is certain. The time for which we held it is not a wait of its own.
 */
static struct pp_wall_reading reading_of(const struct pp_outside_thread *thread, bool is_running,
					 uint64_t now_ns)
{
	return (struct pp_wall_reading){ .time_ns = now_ns,
					 .cpu_ns = thread->clocks.cpu_ns,
					 .delay_ns = thread->clocks.delay_ns + thread->held_ns,
					 .slices = thread->clocks.slices,
					 .position =
						 is_running ? PP_WALL_QUEUED : PP_WALL_BLOCKED };
}

/* False if the thread has run since its clocks were read, so that the stack may be false. */
static bool read_wait(struct pp_outside_thread *thread, struct pp_stream_sample *sample_ret)
{
	char line[PP_TASK_LINE_SIZE];
	struct pp_task_clocks after;
	struct pp_regs regs;

	*sample_ret = (struct pp_stream_sample){ .activity = PP_BLOCKED, .stop = PP_STOP_UNSEEN };
	if (!pp_task_call(&thread->task, line)) {
		thread->lock_wait = (struct pp_lock_wait){ 0 };
		return true;
	}
	if (line[0] == 'r')
		return false;
	struct pp_blocked_call call = pp_blocked_call_parse(line);

	*sample_ret = pp_blocked_call_sample(&call);
	pp_regs_from_wait(&regs, call.sp, call.pc);
	if (call.is_in_call)
		pp_regs_add_arguments(&regs, call.arguments);
	pp_stopper_own_regs(thread->image->run->stopper, thread->task.tid, &regs);
	if (call.pc != 0)
		pp_stack_of_still(thread, &regs, sample_ret);
	pp_outside_lock_begin(thread, &call, sample_ret);
	return pp_task_clocks(&thread->task, &after) && after.slices == thread->clocks.slices &&
	       after.cpu_ns == thread->clocks.cpu_ns;
}

static void write_wait_end(struct pp_outside_thread *thread, bool is_blocked_again)
{
	struct pp_wall_account *account = &thread->account;

	if (!account->is_waiting)
		return;
	struct pp_wall_ending ending = pp_wall_close_wait(account, is_blocked_again);

	pp_image_log(thread->image,
		     (struct pp_record){ .type = PP_RECORD_SAMPLE_END,
					 .time_ns = account->wait.since_ns + ending.growth_ns,
					 .sample_end = { thread->task.tid,
							 account->wait.weight_ns + ending.growth_ns,
							 ending.runnable_ns, ending.goes_on } });
}

static void write_wait(struct pp_outside_thread *thread, struct pp_stream_sample sample,
		       uint64_t now_ns)
{
	sample.time_ns = now_ns;
	sample.weight = pp_wall_open_wait(&thread->account);
	sample.flags |= PP_SAMPLE_OPEN;
	pp_image_log_sample(thread, sample);
}

static void write_unplaced(struct pp_outside_thread *thread, enum pp_activity activity,
			   uint64_t weight_ns)
{
	pp_image_log_unseen(thread, activity, thread->account.latest.time_ns, weight_ns);
}

/* For a thread that has run since the last look, or was not waiting then. */
static void look_fully(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	struct pp_wall_account *account = &thread->account;
	uint64_t since_ns = now_ns - account->latest.time_ns, blocked_ns = account->blocked_ns;
	struct pp_stream_sample sample;
	bool is_waiting = !is_running && read_wait(thread, &sample);
	struct pp_wall_reading reading = reading_of(thread, is_running, now_ns);

	/* It has got a CPU, and its clock will show that at the next tick. */
	if (reading.cpu_ns <= account->latest.cpu_ns)
		reading.cpu_ns = account->latest.cpu_ns + account->is_waiting;
	pp_wall_account_read(account, reading);
	if (!is_running || account->is_waiting || account->blocked_ns > blocked_ns + since_ns / 2)
		thread->steady_ns = now_ns;
	write_wait_end(thread, !is_running);
	write_unplaced(thread, PP_RUNNABLE,
		       pp_wall_take_runnable(account, thread->image->run->tick_ns, true));
	if (!is_waiting) {
		since_ns = MAX(MAX(since_ns, interval_ns(thread)), thread->image->run->tick_ns);
		write_unplaced(thread, PP_ACTIVITY_UNKNOWN,
			       pp_wall_take_blocked(account,
						    (PP_WALL_MISSED_OBSERVATIONS + 1) * since_ns));
		return;
	}
	write_wait(thread, sample, now_ns);
}

/* A lock can change hands while the thread sleeps on. The wait then goes on in a new sample. */
static void look_still(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	struct pp_stream_sample sample;

	pp_wall_account_read(&thread->account, reading_of(thread, is_running, now_ns));
	if (is_running || !pp_outside_lock_follow(thread) || !read_wait(thread, &sample))
		return;
	write_wait_end(thread, true);
	write_wait(thread, sample, now_ns);
}

/* A thread that began during the recording is accounted from its start, when its clocks read 0. */
static void begin(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	bool is_from_start = thread->is_young && !thread->steady_ns && thread->start_ns < now_ns;

	thread->account = pp_wall_account_from(
		is_from_start ? (struct pp_wall_reading){ .time_ns = thread->start_ns }
			      : reading_of(thread, is_running, now_ns));
	thread->steady_ns = now_ns;
	thread->is_accounted = true;
}

uint64_t pp_waits_look(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	struct pp_wall_account *account = &thread->account;

	if (!thread->is_accounted)
		begin(thread, is_running, now_ns);

	bool has_new_clock = thread->clocks.cpu_ns > account->latest.cpu_ns;

	if (account->is_waiting && !has_new_clock &&
	    thread->clocks.slices == account->latest.slices)
		look_still(thread, is_running, now_ns);
	else if (account->is_waiting || has_new_clock || !is_running)
		look_fully(thread, is_running, now_ns);
	return pp_wall_gap_ns(interval_ns(thread), now_ns - thread->steady_ns, account->is_waiting,
			      g_hash_table_size(thread->image->threads));
}

void pp_waits_flush(struct pp_outside_thread *thread, uint64_t time_ns)
{
	struct pp_wall_account *account = &thread->account;

	if (!thread->is_accounted)
		return;
	if (account->is_waiting && time_ns > account->latest.time_ns)
		pp_wall_account_idle(account, time_ns);
	write_wait_end(thread, false);
	write_unplaced(thread, PP_RUNNABLE, pp_wall_take_runnable(account, PP_MS_NS, true));
	write_unplaced(thread, PP_ACTIVITY_UNKNOWN,
		       pp_wall_take_rest(account, 2 * thread->image->run->tick_ns));
	thread->is_accounted = false;
	pp_outside_look_soon(thread);
}

void pp_waits_snap(struct pp_outside_thread *thread, uint64_t now_ns)
{
	struct pp_stream_sample sample;

	if (!read_wait(thread, &sample))
		return;
	sample.time_ns = now_ns;
	sample.weight = thread->image->run->period_ns;
	pp_image_log_sample(thread, sample);
}
