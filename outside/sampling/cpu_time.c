#include "outside/sampling/cpu_time.h"

#include "outside/sampling/calls.h"
#include "outside/sampling/image_log.h"
#include "outside/sampling/stacks.h"
#include "outside/sampling/stop_timing.h"

/* Time that has found no stack for this many steps is written without one. */
enum { PATIENCE_STEPS = 16 };

/* A thread that ends within this many periods stands for those that were missed. */
enum { SHORT_PERIODS = 4, MOST_SHORTFALL_PERIODS = 32 };

#define SHORT_LIFE_NS (100 * PP_MS_NS)

static bool is_overdue(const struct pp_outside_thread *thread)
{
	return pp_pending_ns(thread) >= PATIENCE_STEPS / 4 * pp_clock_step_ns(thread->image->run);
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
	thread->weighed_ns =
		MIN(thread->weighed_ns, clocks.cpu_ns + pp_clock_step_ns(thread->image->run));
	explain(thread, MAX(thread->weighed_ns, clocks.cpu_ns));
}

static bool is_short(const struct pp_outside_thread *thread, uint64_t end_ns)
{
	return thread->is_young && end_ns <= thread->start_ns + SHORT_LIFE_NS;
}

/* Whether its last sample may have to stand for threads like it, should it end now. */
static bool may_stand_in(const struct pp_outside_thread *thread, uint64_t time_ns)
{
	return is_short(thread, time_ns) &&
	       thread->weighed_ns <= SHORT_PERIODS * thread->image->run->period_ns;
}

static void write_running(struct pp_outside_thread *thread, struct pp_stream_sample sample)
{
	thread->weighed_ns += sample.weight;
	explain(thread, MAX(thread->weighed_ns, thread->clocks.cpu_ns));
	pp_image_log_sample(thread, sample);
	g_free((void *)thread->last_running.frames);
	thread->last_running =
		may_stand_in(thread, sample.time_ns) ? sample : (struct pp_stream_sample){ 0 };
	thread->last_running.frames =
		g_memdup2(sample.frames, thread->last_running.depth * sizeof(*sample.frames));
}

static void write_unplaced(struct pp_outside_thread *thread, uint64_t now_ns)
{
	bool is_system_time = !pp_is_sampled_by_stops(thread, now_ns) && thread->perf_sampled_ns;

	write_running(thread, (struct pp_stream_sample){
				      .time_ns = now_ns,
				      .weight = pp_pending_ns(thread),
				      .stop = PP_STOP_UNSEEN,
				      .flags = is_system_time ? PP_SAMPLE_IN_KERNEL : 0 });
}

/* The time of samples that did not fit in a ring must not be taken for system time. */
static void count_lost(struct pp_outside_thread *thread)
{
	const struct pp_sampled_run *run = thread->image->run;
	uint64_t lost_ns = pp_pending_ns(thread);

	thread->perf_losses = run->perf_losses;
	if (lost_ns < run->period_ns)
		return;
	pp_image_log_count(thread->image, PP_COUNT_LOST_SAMPLES, lost_ns / run->period_ns);
	pp_image_log_count(thread->image, PP_COUNT_LOST_NS, lost_ns);
	thread->weighed_ns += lost_ns;
}

void pp_cpu_time_look(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	const struct pp_sampled_run *run = thread->image->run;

	if (pp_stop_is_awaited(thread))
		return;
	if (thread->perf_losses != run->perf_losses && !pp_is_sampled_by_stops(thread, now_ns))
		count_lost(thread);
	pp_stop_ask_if_due(thread, is_running, now_ns);
	if (!thread->asked_ns && pp_pending_ns(thread) >= PATIENCE_STEPS * pp_clock_step_ns(run))
		write_unplaced(thread, now_ns);
}

/* Whether it has waited for a CPU for longer than our own round can explain. */
static bool was_crowded_out(const struct pp_outside_thread *thread, struct pp_task_clocks before)
{
	return pp_excess(thread->clocks.delay_ns, before.delay_ns) >
	       pp_monotonic_ns() - thread->asked_round_ns;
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
	if (stopped->was_waiting || pp_call_is_wait(stopped->syscall))
		return is_overdue(thread) && !pp_is_sampled_by_stops(thread, thread->asked_ns);
	return is_overdue(thread) || pp_may_be_missed(thread) || !was_crowded_out(thread, before);
}

/* How much a stop stands for; 0 if it is of no use. */
static uint64_t weigh_stop(struct pp_outside_thread *thread, bool is_in_kernel, uint64_t now_ns)
{
	const struct pp_sampled_run *run = thread->image->run;
	uint64_t weight_ns = pp_pending_ns(thread);

	if (pp_is_sampled_by_stops(thread, now_ns) || pp_may_be_missed(thread))
		return weight_ns;
	/* Half a period is user time that the event has yet to report. */
	if (is_in_kernel)
		return pp_excess(weight_ns, run->period_ns / 2);
	/* Its event has gone, or it never had one, or it has been slowed for another's sake. */
	if (!is_overdue(thread) || now_ns - thread->perf_sampled_ns < weight_ns)
		return 0;
	pp_stops_take_over(thread, now_ns);
	return weight_ns;
}

/* Where the CPU does not say, a thread that has faulted since it was looked at is still at it. */
static bool was_in_kernel(struct pp_outside_thread *thread, const struct pp_stopped *stopped)
{
	struct pp_task_stat stat;

	return stopped->was_in_kernel ||
	       (stopped->may_have_faulted && pp_task_stat(&thread->task, &stat) &&
		stat.faults != thread->faults);
}

void pp_cpu_time_take_stop(struct pp_outside_thread *thread, const struct pp_stopped *stopped)
{
	struct pp_task_clocks clocks, before = thread->clocks;

	if (!thread->asked_ns || !pp_task_clocks(&thread->task, &clocks))
		return;

	bool is_in_kernel = was_in_kernel(thread, stopped);
	struct pp_stream_sample sample = { .stop = PP_STOP_UNSEEN,
					   .flags = is_in_kernel ? PP_SAMPLE_IN_KERNEL
								 : PP_SAMPLE_IN_USER };

	pp_cpu_time_read(thread, clocks);
	if (is_fair_place(thread, stopped, before))
		sample.weight = weigh_stop(thread, is_in_kernel, thread->asked_ns);
	/* The scheduler mostly preempts in system calls, so that place tells nothing. */
	if (pp_is_sampled_by_stops(thread, thread->asked_ns) && was_crowded_out(thread, before))
		sample.flags = 0;
	if (sample.weight > 0)
		pp_stack_of_stopped(thread, stopped, &sample);
	sample.time_ns = pp_monotonic_ns();
	if (sample.depth > 0)
		write_running(thread, sample);
	if (sample.depth > 0 && thread->stack_bytes > thread->image->run->perf_stack_bytes)
		pp_stops_keep(thread, sample.time_ns);
	pp_stop_note_end(thread, before, sample.time_ns);
}

void pp_cpu_time_take_perf(struct pp_outside_thread *thread, const struct pp_perf_record *record)
{
	struct pp_sampled_image *image = thread->image;
	struct pp_stream_sample sample;

	if (pp_is_sampled_by_stops(thread, record->time_ns) ||
	    record->period_ns != image->run->period_ns ||
	    !pp_stack_of_perf(thread, record, &sample))
		return;
	/* It has shown an interpreter, so its time is left to the first stop. */
	if (pp_is_sampled_by_stops(thread, record->time_ns))
		return;
	thread->perf_sampled_ns = record->time_ns;
	write_running(thread, sample);
	if (sample.stop != PP_STOP_OFF_STACK || !pp_stops_may_be_tried(image, record->time_ns))
		return;
	thread->was_cut = true;
	pp_stops_take_over(thread, record->time_ns);
}

/* Its last sample is written once more, for threads like it that ended with none. */
static void stand_in_for_missed(struct pp_outside_thread *thread, uint64_t time_ns)
{
	struct pp_sampled_image *image = thread->image;
	struct pp_stream_sample sample = thread->last_running;

	if (!may_stand_in(thread, time_ns) || sample.depth == 0 || !image->shortfall_ns)
		return;
	sample.time_ns = time_ns;
	sample.weight = MIN(image->shortfall_ns, MOST_SHORTFALL_PERIODS * image->run->period_ns);
	image->shortfall_ns = 0;
	pp_image_log_sample(thread, sample);
}

void pp_cpu_time_end(struct pp_outside_thread *thread, uint64_t time_ns, bool has_exited)
{
	struct pp_sampled_image *image = thread->image;

	if (pp_pending_ns(thread) >= 2 * pp_clock_step_ns(image->run))
		write_unplaced(thread, time_ns);
	/* From here on only its samples explain the process's clock. */
	explain(thread, thread->weighed_ns);
	if (!has_exited)
		return;
	stand_in_for_missed(thread, time_ns);
	/* Else each short thread like it would have a cut sample before it went over to stops. */
	if (is_short(thread, time_ns) && thread->was_cut)
		pp_stops_take_new_threads(image, time_ns);
}
