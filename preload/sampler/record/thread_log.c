#include "preload/sampler/record/thread_log.h"

#include <string.h>

#include "format/text.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/sample_buffer.h"
#include "preload/signal_safe/state/thread_name.h"

#define NAME_INTERVAL_NS (200 * PP_MS_NS)

static struct pp_record thread_record(struct pp_thread *thread, uint64_t time_ns)
{
	const char *name = pp_thread_name_complete(thread, pp_thread_log(thread)->name);

	return (struct pp_record){ .type = PP_RECORD_THREAD,
				   .time_ns = time_ns,
				   .thread = { thread->tid, pp_text_bytes(name) } };
}

void pp_log_introduce(struct pp_thread *thread, struct pp_sink *sink)
{
	if (!pp_sink_set_add(&pp_thread_log(thread)->known_to, sink->index))
		return;
	struct pp_record record = thread_record(thread, thread->start_ns);

	pp_sink_put(sink, &record);
}

/* Returns whether the sink took it. `shared` is as for that sink. */
static bool put_sample(struct pp_sink *sink, struct pp_thread *thread,
		       const struct pp_stream_sample *sample, uint32_t shared)
{
	if (sink->is_paused || (sink->mode == PP_MODE_CPU && sample->activity != PP_RUNNING))
		return false;
	if (sink->is_congested) {
		pp_sink_count_lost(sink, 1, sample->weight);
		return false;
	}
	pp_log_introduce(thread, sink);
	PP_COMPONENTS_CALL(sink_frames, sink, sample->frames + shared, sample->depth - shared);
	pp_sink_put_sample(sink, sample, shared);
	return true;
}

/* Make it the latest. At least `shared` frames equal the one before; returns how many do. */
static uint32_t make_latest(struct pp_thread *thread, const struct pp_stream_sample *sample,
			    uint32_t shared)
{
	struct pp_stream_sample *latest = &pp_thread_log(thread)->latest;
	uint64_t *frames = pp_thread_latest_frames(thread);

	while (shared < sample->depth && shared < latest->depth &&
	       frames[shared] == sample->frames[shared])
		shared++;
	for (uint32_t i = shared; i < sample->depth; i++)
		frames[i] = sample->frames[i];
	*latest = *sample;
	latest->frames = frames;
	latest->tid = thread->tid;
	return shared;
}

static void write_sample(struct pp_thread *thread, const struct pp_stream_sample *sample,
			 uint32_t shared)
{
	struct pp_thread_log *log = pp_thread_log(thread);
	pp_sink_set_t had_latest = log->resets == pp_sink_resets ? log->latest_in : 0;

	shared = make_latest(thread, sample, shared);
	log->latest_in = 0;
	log->resets = pp_sink_resets;
	if (thread->state & PP_THREAD_SUPERSEDED)
		return;
	PP_FOR_EACH_SINK(sink) {
		if (!put_sample(sink, thread, &log->latest,
				pp_sink_set_has(had_latest, sink->index) ? shared : 0))
			continue;
		pp_sink_set_add(&log->latest_in, sink->index);
		if (sample->flags & PP_SAMPLE_OPEN)
			pp_sink_set_add(&log->open_in, sink->index);
	}
}

static void write_drained(struct pp_thread *thread, const struct pp_stream_sample *sample,
			  uint32_t shared)
{
	struct pp_thread_log *log = pp_thread_log(thread);

	write_sample(thread, sample, log->is_latest_drained ? shared : 0);
	log->is_latest_drained = true;
	log->sampled_ns = sample->time_ns;
	if (sample->activity == PP_RUNNABLE) {
		log->placed_ns += sample->weight;
		return;
	}
	log->weight_ns += sample->weight;
	if (!(sample->flags & PP_SAMPLE_FROM_PERF) && sample->stop != PP_STOP_UNSEEN)
		log->timer_gap_ns = PP_MAX(log->timer_gap_ns, sample->weight);
	if ((sample->flags & (PP_SAMPLE_FROM_PERF | PP_SAMPLE_IN_KERNEL)) == PP_SAMPLE_FROM_PERF)
		pp_tick_phases_add(&log->phases, sample->time_ns, sample->weight,
				   pp_process.tick_ns);
}

bool pp_log_drain(struct pp_thread *thread)
{
	return pp_samples_drain(thread, write_drained);
}

void pp_log_sample(struct pp_thread *thread, const struct pp_stream_sample *sample)
{
	write_sample(thread, sample, 0);
	pp_thread_log(thread)->is_latest_drained = false;
}

void pp_log_unseen(struct pp_thread *thread, enum pp_activity activity, uint64_t time_ns,
		   uint64_t weight_ns)
{
	pp_log_sample(thread, &(struct pp_stream_sample){ .time_ns = time_ns,
							  .weight = weight_ns,
							  .stop = PP_STOP_UNSEEN,
							  .activity = activity });
}

void pp_log_end_sample(struct pp_thread *thread, uint64_t time_ns, uint64_t weight_ns,
		       struct pp_wall_ending ending)
{
	struct pp_thread_log *log = pp_thread_log(thread);
	const struct pp_record end = { .type = PP_RECORD_SAMPLE_END,
				       .time_ns = time_ns,
				       .sample_end = { thread->tid, weight_ns, ending.runnable_ns,
						       ending.goes_on } };

	PP_FOR_EACH_SINK(sink) {
		if (pp_sink_set_has(log->open_in, sink->index))
			pp_sink_put(sink, &end);
		else if (!sink->is_paused && sink->mode == PP_MODE_WALL) /* it was congested */
			pp_sink_count_lost(sink, 0, ending.growth_ns + ending.runnable_ns);
	}
	log->open_in = 0;
}

static void put_where_known(struct pp_thread *thread, struct pp_record record)
{
	if (thread->state & PP_THREAD_SUPERSEDED)
		return;
	PP_FOR_EACH_SINK(sink) {
		if (pp_sink_set_has(pp_thread_log(thread)->known_to, sink->index))
			pp_sink_put(sink, &record);
	}
}

static void rename_thread(struct pp_thread *thread, const char *name)
{
	struct pp_thread_log *log = pp_thread_log(thread);
	uint32_t changes = thread->whole_name_changes;

	if (name[0] && (strcmp(name, log->name) != 0 || changes != log->whole_name_changes)) {
		log->whole_name_changes = changes;
		pp_format(log->name, sizeof(log->name), "%s", name);
		put_where_known(thread, thread_record(thread, pp_now_ns()));
	}
}

void pp_log_name(struct pp_thread *thread, uint64_t now_ns)
{
	struct pp_thread_log *log = pp_thread_log(thread);
	char name[PP_THREAD_NAME_SIZE + 1];

	if (thread->state & PP_THREAD_ENDED) {
		rename_thread(thread, thread->end_name);
	} else if (now_ns >= log->named_ns + NAME_INTERVAL_NS) {
		long size = pp_proc_thread_read(thread->tid, "comm", name, sizeof(name));

		name[size > 0 ? size - 1 : 0] = 0; /* over the line break */
		rename_thread(thread, name);
		log->named_ns = PP_MIN(now_ns, pp_now_ns());
	}
}

void pp_log_end(struct pp_thread *thread, uint64_t time_ns)
{
	put_where_known(thread, (struct pp_record){ .type = PP_RECORD_THREAD_END,
						    .time_ns = time_ns,
						    .thread.tid = thread->tid });
}
