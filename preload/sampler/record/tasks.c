/*
 * Describes each task of preprof.h to a sink when a sample first refers to it. Context: the
 * sampler.
 */
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sink_set.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/task_table.h"

/* The task and its ancestors, as far as the sink lacks them. */
static void describe_chain(struct pp_sink *sink, uint32_t id)
{
	while (id != 0 && pp_sink_set_add(&pp_task_entry(id)->sent_to, sink->index)) {
		const struct pp_task_entry *entry = pp_task_entry(id);

		pp_sink_put(
			sink,
			&(struct pp_record){
				.type = PP_RECORD_TASK,
				.time_ns = pp_now_ns(),
				.task = { id, entry->parent, { entry->name, entry->name_size } } });
		id = entry->parent;
	}
}

static void sink_frames(struct pp_sink *sink, const uint64_t *frames, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (pp_annotation_kind(frames[i]) == PP_ANNOTATION_TASK)
			describe_chain(sink, pp_annotation_value(frames[i]));
	}
}

static void sink_opened(struct pp_sink *sink)
{
	if (pp_process.settings.async)
		pp_sink_put(sink, &(struct pp_record){ .type = PP_RECORD_ASYNC_REQUEST,
						       .time_ns = pp_now_ns() });
}

const struct pp_component pp_component_tasks = { .sink_opened = sink_opened,
						 .sink_frames = sink_frames };
