#include "outside/sampling/snapshot.h"

#include "outside/sampling/image_log.h"
#include "outside/sampling/stacks.h"
#include "outside/sampling/stop_timing.h"
#include "outside/sampling/waits.h"

static uint64_t look(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns)
{
	if (!thread->has_samples && !is_running)
		pp_waits_snap(thread, now_ns);
	if (thread->has_samples)
		return PP_SECOND_NS;
	if (!pp_stop_is_awaited(thread) && is_running &&
	    pp_stops_may_be_tried(thread->image, now_ns))
		pp_stop_ask(thread, now_ns);
	return thread->image->run->period_ns;
}

static void log_if_seen(struct pp_outside_thread *thread, struct pp_stream_sample sample)
{
	sample.weight = thread->image->run->period_ns;
	if (sample.depth > 0)
		pp_image_log_sample(thread, sample);
}

static void take_stop(struct pp_outside_thread *thread, const struct pp_stopped *stopped)
{
	struct pp_stream_sample sample = { .flags = stopped->was_in_kernel ? PP_SAMPLE_IN_KERNEL
									   : 0 };

	if (thread->has_samples)
		return;
	pp_stack_of_stopped(thread, stopped, &sample);
	sample.time_ns = pp_monotonic_ns();
	log_if_seen(thread, sample);
}

/* There are events only where stops are refused. */
static void take_perf(struct pp_outside_thread *thread, const struct pp_perf_record *record)
{
	struct pp_stream_sample sample;

	if (!thread->has_samples && pp_stack_of_perf(thread, record, &sample))
		log_if_seen(thread, sample);
}

const struct pp_sampling_method pp_snapshot_sampling = { look, take_stop, take_perf, NULL };

bool pp_snapshot_is_whole(const struct pp_sampled_image *image)
{
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (!thread->has_samples && !thread->is_gone)
			return false;
	}
	return true;
}

void pp_snapshot_give_up(struct pp_sampled_image *image, uint64_t now_ns)
{
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (!thread->has_samples && !thread->is_gone)
			pp_image_log_unseen(thread, thread->is_asleep ? PP_BLOCKED : PP_RUNNING,
					    now_ns, image->run->period_ns);
	}
}
