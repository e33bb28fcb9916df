#include "outside/sampling/stop_timing.h"

#include "outside/sampling/image_log.h"
#include "outside/sampling/stop_hazards.h"

/*
 * After a stop a thread is left alone for this many times as long as it was held, which on a busy
 * machine is mostly our own wait for a CPU.
 */
enum { SPARE_FACTOR = 5 };

#define LONGEST_SPARED_HOLD_NS (10 * PP_MS_NS)
#define FIRST_HOLD_NS PP_SECOND_NS
#define LONGEST_HOLD_NS (32 * PP_SECOND_NS)
#define RETRY_NS PP_SECOND_NS

bool pp_stops_may_be_tried(const struct pp_sampled_image *image, uint64_t now_ns)
{
	return !image->is_ending &&
	       (!image->stops_refused_ns || now_ns >= image->stops_refused_ns + RETRY_NS);
}

bool pp_is_sampled_by_stops(const struct pp_outside_thread *thread, uint64_t now_ns)
{
	const struct pp_sampled_image *image = thread->image;

	return !image->events || (!image->stops_refused_ns && !thread->is_unsafe_to_stop &&
				  (image->needs_stops || now_ns < thread->hold.until_ns));
}

bool pp_stop_is_awaited(struct pp_outside_thread *thread)
{
	if (thread->asked_ns && !pp_stopper_holds(thread->image->run->stopper, thread->task.tid))
		thread->asked_ns = 0;
	return thread->asked_ns != 0;
}

void pp_stop_ask(struct pp_outside_thread *thread, uint64_t now_ns)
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

/* Of the threads that perf misses, some are caught by a stop before they end. */
bool pp_may_be_missed(const struct pp_outside_thread *thread)
{
	return thread->is_young && !thread->has_samples &&
	       thread->image->shortfall_ns >= thread->image->run->period_ns;
}

bool pp_stop_is_wanted(const struct pp_outside_thread *thread, uint64_t now_ns)
{
	return pp_is_sampled_by_stops(thread, now_ns) || pp_may_be_missed(thread) ||
	       pp_pending_ns(thread) >= pp_clock_step_ns(thread->image->run);
}

/*
 * One that has had no CPU since it last stood still would stop in the same place again, or where
 * the scheduler preempted it, which is not a place taken at random.
 */
static bool may_be_on_cpu(const struct pp_outside_thread *thread)
{
	return thread->clocks.slices != thread->settled_slices || !thread->clocks.slices;
}

void pp_stop_ask_if_due(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	const struct pp_sampled_run *run = thread->image->run;
	bool by_stops = pp_is_sampled_by_stops(thread, now_ns);

	if (!is_running) {
		thread->image->run->is_eluded |= thread->clocks.slices != thread->settled_slices &&
						 pp_pending_ns(thread) >= 2 * pp_clock_step_ns(run);
		thread->settled_slices = thread->clocks.slices;
	}

	uint64_t least_gap_ns = by_stops || pp_may_be_missed(thread)
					? run->period_ns / 2
					: pp_clock_step_ns(run) / 4 * 3;
	bool is_wanted = pp_stop_is_wanted(thread, now_ns) && may_be_on_cpu(thread) &&
			 now_ns - thread->stopped_ns >= least_gap_ns &&
			 now_ns >= thread->spared_until_ns;

	bool is_possible = is_running && pp_stops_may_be_tried(thread->image, now_ns);

	if (is_possible && (is_wanted || thread->is_unsafe_to_stop))
		pp_stop_hazards_assess(thread, now_ns);
	if (is_possible && is_wanted && !thread->is_unsafe_to_stop)
		pp_stop_ask(thread, now_ns);
}

void pp_stop_note_end(struct pp_outside_thread *thread, struct pp_task_clocks before,
		      uint64_t now_ns)
{
	uint64_t held_ns = pp_excess(now_ns - thread->asked_ns,
				     pp_excess(thread->clocks.delay_ns, before.delay_ns));

	thread->held_ns += held_ns;
	thread->spared_until_ns = now_ns + SPARE_FACTOR * MIN(held_ns, LONGEST_SPARED_HOLD_NS);
	thread->settled_slices = thread->clocks.slices;
	thread->stopped_ns = thread->asked_ns;
	thread->asked_ns = 0;
}

/* Each time that perf's samples will not do, it goes without them for twice as long. */
static void extend(struct pp_stops_hold *hold, uint64_t now_ns)
{
	hold->length_ns = CLAMP(2 * hold->length_ns, FIRST_HOLD_NS, LONGEST_HOLD_NS);
	hold->until_ns = now_ns + hold->length_ns;
}

void pp_stops_take_over(struct pp_outside_thread *thread, uint64_t now_ns)
{
	extend(&thread->hold, now_ns);
	pp_outside_look_soon(thread);
}

void pp_stops_take_new_threads(struct pp_sampled_image *image, uint64_t now_ns)
{
	if (now_ns >= image->new_hold.until_ns)
		extend(&image->new_hold, now_ns);
}

void pp_stops_keep(struct pp_outside_thread *thread, uint64_t now_ns)
{
	thread->hold.until_ns = MAX(thread->hold.until_ns, now_ns + FIRST_HOLD_NS);
}
