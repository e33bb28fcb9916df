/*
 * What libpreprof.so has in place of the heap's components: a recording says so if the heap was
 * asked for. In libpreprof-heap.so the real ones override these. Context: the sampler.
 */
#include "preload/sampler/record/sink.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

static void sink_opened(struct pp_sink *sink)
{
	const struct pp_settings *settings = &pp_process.settings;

	if (pp_settings_want_heap(settings))
		pp_sink_put(sink,
			    &(struct pp_record){
				    .type = PP_RECORD_HEAP,
				    .time_ns = pp_now_ns(),
				    .heap = { .interval_bytes = pp_settings_heap_interval(settings),
					      .obstacle = PP_HEAP_NO_LIBRARY } });
}

__attribute__((weak))
const struct pp_component pp_component_heap_log = { .sink_opened = sink_opened };
__attribute__((weak)) const struct pp_component pp_component_heap = { 0 };
