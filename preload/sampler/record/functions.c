/*
 * Describes each interpreted function to a sink when a sample first refers to it. Context: the
 * sampler.
 */
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sink_set.h"
#include "preload/signal_safe/annotators/interpreters.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"

static void sink_frames(struct pp_sink *sink, const uint64_t *frames, uint32_t count)
{
	const struct pp_function_table *table = &pp_own_interpreters.process.functions;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t id = pp_interpreted_id(frames[i]);

		if (id == 0 || !pp_sink_set_add(pp_function_sent_to(table, id), sink->index))
			continue;
		struct pp_record record = pp_function_record_of(table, id);

		record.time_ns = pp_now_ns();
		pp_sink_put(sink, &record);
	}
}

const struct pp_component pp_component_functions = { .sink_frames = sink_frames };
