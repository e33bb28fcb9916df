#include "outside/sampling/cpu_time.h"

#include <sys/syscall.h>

#include "outside/sampling/image_log.h"
#include "outside/sampling/stacks.h"
#include "outside/sampling/stop_hazards.h"

/* Time that has found no stack for this many steps is written without one. */
enum { PATIENCE_STEPS = 16 };

/* A thread that ends within this many periods stands for those that were missed. */
enum { SHORT_PERIODS = 4, MOST_SHORTFALL_PERIODS = 32 };

/*
 * After a stop a thread is left alone for this many times as long as it was held, which on a busy
 * machine is mostly our own wait for a CPU.
 */
enum { SPARE_FACTOR = 5 };

#define LONGEST_SPARED_HOLD_NS (10 * PP_MS_NS)
#define FIRST_HOLD_NS PP_SECOND_NS
#define LONGEST_HOLD_NS (32 * PP_SECOND_NS)
#define SHORT_LIFE_NS (100 * PP_MS_NS)
#define RETRY_NS PP_SECOND_NS

/* The scheduler brings a running thread's clock up to date once a tick. */
static uint64_t step_ns(const struct pp_sampled_run *run)
{
	return MAX(MAX(run->tick_ns, 4 * PP_MS_NS), run->period_ns);
}

static uint64_t pending_ns(const struct pp_outside_thread *thread)
{
	return pp_excess(thread->clocks.cpu_ns, thread->weighed_ns);
}

static bool is_overdue(const struct pp_outside_thread *thread)
{
	return pending_ns(thread) >= PATIENCE_STEPS / 4 * step_ns(thread->image->run);
}

static bool may_stop(const struct pp_sampled_image *image, uint64_t now_ns)
{
	return !image->stops_refused_ns || now_ns >= image->stops_refused_ns + RETRY_NS;
}

bool pp_cpu_time_by_stops(const struct pp_outside_thread *thread, uint64_t now_ns)
{
	const struct pp_sampled_image *image = thread->image;

	return !image->events || (!image->stops_refused_ns && !thread->is_unsafe_to_stop &&
				  (image->needs_stops || now_ns < thread->hold.until_ns));
}

void pp_cpu_time_begin(struct pp_outside_thread *thread)
{
	pp_task_clocks(&thread->task, &thread->clocks);
	thread->weighed_ns = thread->explained_ns = thread->clocks.cpu_ns;
	thread->is_young = false;
}

void pp_cpu_time_carry_on(struct pp_outside_thread *thread, const struct pp_outside_thread *before)
{
	thread->clocks = before->clocks;
	thread->weighed_ns = thread->explained_ns = thread->clocks.cpu_ns = before->explained_ns;
	thread->is_young = false;
}

static void explain(struct pp_outside_thread *thread, uint64_t explained_ns)
{
	thread->image->explained_ns += explained_ns - thread->explained_ns;
	thread->explained_ns = explained_ns;
}

void pp_cpu_time_read(struct pp_outside_thread *thread, struct pp_task_clocks clocks)
{
	clocks.cpu_ns = MAX(clocks.cpu_ns, thread->clocks.cpu_ns);
	thread->clocks = clocks;
	/* perf's clock also counts the time of interrupts, and what a hypervisor takes. */
	thread->weighed_ns = MIN(thread->weighed_ns, clocks.cpu_ns + step_ns(thread->image->run));
	explain(thread, MAX(thread->weighed_ns, clocks.cpu_ns));
}

static void write_running(struct pp_outside_thread *thread, struct pp_stream_sample sample)
{
	thread->weighed_ns += sample.weight;
	explain(thread, MAX(thread->weighed_ns, thread->clocks.cpu_ns));
	pp_image_log_sample(thread, sample);
	thread->last_running = sample;
}

static void write_unplaced(struct pp_outside_thread *thread, uint64_t now_ns)
{
	bool is_system_time = !pp_cpu_time_by_stops(thread, now_ns) && thread->perf_sampled_ns;

	write_running(thread, (struct pp_stream_sample){
				      .time_ns = now_ns,
				      .weight = pending_ns(thread),
				      .stop = PP_STOP_UNSEEN,
				      .flags = is_system_time ? PP_SAMPLE_IN_KERNEL : 0 });
}

static void ask_to_stop(struct pp_outside_thread *thread, uint64_t now_ns)
{
	struct pp_sampled_image *image = thread->image;
	int error = pp_stopper_request(image->run->stopper, image->pid, thread->task.tid);

	if (error == 0) {
		thread->asked_ns = now_ns;
		thread->asked_round_ns = image->run->round_ns;
		image->stops_refused_ns = 0;
	}
	if (error == 0 || error == EBUSY || error == EAGAIN || error == ESRCH)
		return;
	/* A thread that is exiting refuses too, as does one that another's exec has replaced. */
	struct pp_task_stat stat;

	if (!pp_task_stat(&thread->task, &stat) || stat.is_exiting ||
	    (!stat.is_hidden && stat.layout != image->layout))
		return;
	if (!image->stops_refused_ns && (!image->events || image->needs_stops))
		pp_image_log_note(image,
				  "its threads could not be stopped, so stacks are missing; "
				  "kernel.yama.ptrace_scope, a seccomp filter or a debugger "
				  "forbids it",
				  error);
	image->stops_refused_ns = now_ns;
}

/* The time of samples that did not fit in a ring must not be taken for system time. */
static void count_lost(struct pp_outside_thread *thread)
{
	const struct pp_sampled_run *run = thread->image->run;
	uint64_t lost_ns = pending_ns(thread);

	thread->perf_losses = run->perf_losses;
	if (lost_ns < run->period_ns)
		return;
	pp_image_log_count(thread->image, PP_COUNT_LOST_SAMPLES, lost_ns / run->period_ns);
	pp_image_log_count(thread->image, PP_COUNT_LOST_NS, lost_ns);
	thread->weighed_ns += lost_ns;
}

/* Of the threads that perf misses, some are caught by a stop before they end. */
static bool may_be_missed(const struct pp_outside_thread *thread)
{
	return thread->is_young && !thread->has_samples &&
	       thread->image->shortfall_ns >= thread->image->run->period_ns;
}

bool pp_cpu_time_wants_stop(const struct pp_outside_thread *thread, uint64_t now_ns)
{
	return pp_cpu_time_by_stops(thread, now_ns) || may_be_missed(thread) ||
	       pending_ns(thread) >= step_ns(thread->image->run);
}

/*
 * One that has had no CPU since it last stood still would stop in the same place again, or where
 * the scheduler preempted it, which is not a place taken at random.
 */
static bool may_be_on_cpu(const struct pp_outside_thread *thread)
{
	return thread->clocks.slices != thread->settled_slices || !thread->clocks.slices;
}

void pp_cpu_time_look(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	const struct pp_sampled_run *run = thread->image->run;
	bool by_stops = pp_cpu_time_by_stops(thread, now_ns);

	if (thread->asked_ns && pp_stopper_holds(run->stopper, thread->task.tid))
		return;
	thread->asked_ns = 0;
	if (thread->perf_losses != run->perf_losses && !by_stops)
		count_lost(thread);

	if (!is_running) {
		thread->image->run->is_eluded |= thread->clocks.slices != thread->settled_slices &&
						 pending_ns(thread) >= 2 * step_ns(run);
		thread->settled_slices = thread->clocks.slices;
	}

	uint64_t least_gap_ns =
		by_stops || may_be_missed(thread) ? run->period_ns / 2 : step_ns(run) / 4 * 3;
	bool is_wanted =
		run->is_snapshot ||
		(pp_cpu_time_wants_stop(thread, now_ns) && may_be_on_cpu(thread) &&
		 now_ns - thread->stopped_ns >= least_gap_ns && now_ns >= thread->spared_until_ns);

	bool is_possible = is_running && may_stop(thread->image, now_ns);

	if (is_possible && !run->is_snapshot && (is_wanted || thread->is_unsafe_to_stop))
		pp_stop_hazards_assess(thread, now_ns);
	if (is_possible && is_wanted && !thread->is_unsafe_to_stop)
		ask_to_stop(thread, now_ns);
	if (!thread->asked_ns && !run->is_snapshot &&
	    pending_ns(thread) >= PATIENCE_STEPS * step_ns(run))
		write_unplaced(thread, now_ns);
}

static bool is_wait(int64_t call)
{
	static const int waits[] = {
		SYS_futex,	  SYS_ppoll,	       SYS_pselect6,	    SYS_epoll_pwait,
		SYS_epoll_pwait2, SYS_nanosleep,       SYS_clock_nanosleep, SYS_wait4,
		SYS_waitid,	  SYS_rt_sigtimedwait, SYS_rt_sigsuspend,   SYS_restart_syscall,
		SYS_poll,	  SYS_select,	       SYS_epoll_wait,	    SYS_clone,
		SYS_clone3,	  SYS_vfork,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
		if (call == waits[i])
			return true;
	}
	return false;
}

/*
 * A thread that waits for a CPU looks like one that runs. It stops where it was woken, or where one
 * that it woke preempted it, and that is not where it spends its time. It stands at a random place
 * only if we preempted it, so that its wait is no longer than our round.
 *
 * On a crowded machine no such place may turn up. Then the place of a preemption will do, and for
 * system time that of a wake-up.
 */
static bool is_fair_place(const struct pp_outside_thread *thread, const struct pp_stopped *stopped,
			  struct pp_task_clocks before)
{
	if (thread->clocks.slices == before.slices)
		return true;
	if (stopped->was_waiting || is_wait(stopped->syscall))
		return is_overdue(thread) && !pp_cpu_time_by_stops(thread, thread->asked_ns);
	return is_overdue(thread) || may_be_missed(thread) ||
	       pp_excess(thread->clocks.delay_ns, before.delay_ns) <=
		       pp_monotonic_ns() - thread->asked_round_ns;
}

/* Each time that perf's samples will not do, it goes without them for twice as long. */
static void extend(struct pp_stops_hold *hold, uint64_t now_ns)
{
	hold->length_ns = CLAMP(2 * hold->length_ns, FIRST_HOLD_NS, LONGEST_HOLD_NS);
	hold->until_ns = now_ns + hold->length_ns;
}

static void hold_on_stops(struct pp_outside_thread *thread, uint64_t now_ns)
{
	extend(&thread->hold, now_ns);
	pp_outside_look_soon(thread);
}

/* How much a stop stands for; 0 if it is of no use. */
static uint64_t weigh_stop(struct pp_outside_thread *thread, bool is_in_kernel, uint64_t now_ns)
{
	const struct pp_sampled_run *run = thread->image->run;
	uint64_t weight_ns = pending_ns(thread);

	if (pp_cpu_time_by_stops(thread, now_ns) || may_be_missed(thread))
		return weight_ns;
	/* Half a period is user time that the event has yet to report. */
	if (is_in_kernel)
		return pp_excess(weight_ns, run->period_ns / 2);
	/* Its event has gone, or it never had one, or it has been slowed for another's sake. */
	if (!is_overdue(thread) || now_ns - thread->perf_sampled_ns < weight_ns)
		return 0;
	hold_on_stops(thread, now_ns);
	return weight_ns;
}

void pp_cpu_time_take_stop(struct pp_outside_thread *thread, const struct pp_stopped *stopped)
{
	const struct pp_sampled_run *run = thread->image->run;
	struct pp_task_clocks clocks, before = thread->clocks;
	struct pp_stream_sample sample = { .stop = PP_STOP_UNSEEN,
					   .flags = stopped->was_in_kernel ? PP_SAMPLE_IN_KERNEL
									   : 0 };

	if (!thread->asked_ns || !pp_task_clocks(&thread->task, &clocks))
		return;
	thread->thread_pointer = stopped->thread_pointer;
	pp_cpu_time_read(thread, clocks);
	if (run->is_snapshot)
		sample.weight = thread->has_samples ? 0 : run->period_ns;
	else if (is_fair_place(thread, stopped, before))
		sample.weight = weigh_stop(thread, stopped->was_in_kernel, thread->asked_ns);
	if (sample.weight > 0)
		pp_stack_of_still(thread, &stopped->regs, &sample);
	sample.time_ns = pp_monotonic_ns();
	if (sample.depth > 0)
		write_running(thread, sample);
	if (sample.depth > 0 && thread->stack_bytes > run->perf_stack_bytes)
		thread->hold.until_ns = MAX(thread->hold.until_ns, sample.time_ns + FIRST_HOLD_NS);

	uint64_t held_ns = pp_excess(sample.time_ns - thread->asked_ns,
				     pp_excess(clocks.delay_ns, before.delay_ns));

	thread->held_ns += held_ns;
	thread->spared_until_ns =
		sample.time_ns + SPARE_FACTOR * MIN(held_ns, LONGEST_SPARED_HOLD_NS);
	thread->settled_slices = clocks.slices;
	thread->stopped_ns = thread->asked_ns;
	thread->asked_ns = 0;
}

void pp_cpu_time_take_perf(struct pp_outside_thread *thread, const struct pp_perf_record *record)
{
	struct pp_sampled_image *image = thread->image;
	struct pp_stream_sample sample = {
		.time_ns = record->time_ns,
		.weight = record->period_ns,
		.flags = PP_SAMPLE_FROM_PERF | (record->is_in_kernel ? PP_SAMPLE_IN_KERNEL : 0),
	};

	if (pp_cpu_time_by_stops(thread, record->time_ns) || !record->regs.known ||
	    record->period_ns != image->run->period_ns ||
	    (image->run->is_snapshot && (thread->has_samples || !image->stops_refused_ns)))
		return;
	/* In an exec or an exit, the registers are of code that has gone. */
	if (record->is_in_kernel &&
	    (!pp_code_map_mapping(image->code, record->regs.value[PP_REG_PC]) ||
	     record->stack.size == 0))
		return;
	pp_stack_of_copy(thread, &record->regs, record->stack, &sample);
	/* It has shown an interpreter, so its time is left to the first stop. */
	if (pp_cpu_time_by_stops(thread, record->time_ns))
		return;
	thread->perf_sampled_ns = record->time_ns;
	write_running(thread, sample);
	if (sample.stop != PP_STOP_OFF_STACK || !may_stop(image, record->time_ns))
		return;
	thread->was_cut = true;
	hold_on_stops(thread, record->time_ns);
}

static bool is_short(const struct pp_outside_thread *thread, uint64_t end_ns)
{
	return thread->is_young && end_ns <= thread->start_ns + SHORT_LIFE_NS;
}

/* Its last sample is written once more, for threads like it that ended with none. */
static void stand_in_for_missed(struct pp_outside_thread *thread, uint64_t time_ns)
{
	struct pp_sampled_image *image = thread->image;
	struct pp_stream_sample sample = thread->last_running;

	if (!is_short(thread, time_ns) ||
	    thread->weighed_ns > SHORT_PERIODS * image->run->period_ns || sample.depth == 0 ||
	    sample.depth != thread->previous.depth || !image->shortfall_ns)
		return;
	sample.frames = thread->previous.frames;
	sample.time_ns = time_ns;
	sample.weight = MIN(image->shortfall_ns, MOST_SHORTFALL_PERIODS * image->run->period_ns);
	image->shortfall_ns = 0;
	pp_image_log_sample(thread, sample);
}

void pp_cpu_time_end(struct pp_outside_thread *thread, uint64_t time_ns, bool has_exited)
{
	struct pp_sampled_image *image = thread->image;

	if (image->run->is_snapshot)
		return;
	if (pending_ns(thread) >= 2 * step_ns(image->run))
		write_unplaced(thread, time_ns);
	/* From here on only its samples explain the process's clock. */
	explain(thread, thread->weighed_ns);
	if (!has_exited)
		return;
	stand_in_for_missed(thread, time_ns);
	/* Else each short thread like it would have a cut sample before it went over to stops. */
	if (is_short(thread, time_ns) && thread->was_cut && time_ns >= image->new_hold.until_ns)
		extend(&image->new_hold, time_ns);
}
