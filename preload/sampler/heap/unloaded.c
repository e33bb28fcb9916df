#include "preload/sampler/heap/unloaded.h"

#include "format/stream/decode.h"
#include "format/stream/encode.h"
#include "preload/blocking/heap/table_memory.h"
#include "preload/sampler/record/catalog.h"
#include "unwind/memory/range_map.h"

enum { MOST_MODULES = 1024 };

struct unloaded_module {
	pp_sink_set_t sent_to;
	uint64_t unloaded_ns;
	uint8_t record[]; /* encoded */
};

static struct pp_range_map modules; /* each at its number */
static uint64_t last_number;

void pp_unloaded_keep(const struct pp_record *unload)
{
	struct pp_record record = { .module.end_avma = unload->module.start_avma };

	if (!pp_catalog_next_module(&record) ||
	    record.module.start_avma != unload->module.start_avma)
		return;
	struct unloaded_module *module = pp_range_map_reserve(
		&modules, sizeof(*module) + pp_stream_record_size(&record), pp_heap_table_memory);

	if (!module)
		return;
	*module = (struct unloaded_module){ pp_sink_set_all(), unload->time_ns };
	pp_stream_put_record(module->record, &record);
	last_number++;
	pp_range_map_insert(&modules, last_number, last_number + 1, module, pp_heap_table_memory);
	pp_range_map_remove(&modules, last_number - MOST_MODULES);
}

void pp_unloaded_send(struct pp_sink *sink)
{
	for (struct pp_range range = { 0 }; pp_range_map_next(&modules, range.end_avma, &range);) {
		struct unloaded_module *module = range.data;
		struct pp_cursor bytes =
			pp_cursor_over(module->record, range.size - sizeof(*module));
		struct pp_record record;

		if (!pp_sink_set_add(&module->sent_to, sink->index))
			continue;
		pp_stream_take_record(&bytes, &record);
		pp_sink_put(sink, &record);
		pp_sink_put(sink,
			    &(struct pp_record){ .type = PP_RECORD_MODULE_UNLOAD,
						 .time_ns = module->unloaded_ns,
						 .module.start_avma = record.module.start_avma });
	}
}

void pp_unloaded_after_fork(void)
{
	pp_range_map_after_fork(&modules);
}
