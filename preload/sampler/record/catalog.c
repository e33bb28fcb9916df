#include "preload/sampler/record/catalog.h"

#include "format/stream/decode.h"
#include "format/stream/encode.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sink_set.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "unwind/memory/range_map.h"

/* The payload of a range. */
struct catalog_entry {
	pp_sink_set_t sent_to;
	uint64_t time_ns; /* since when it has been at this address */
	union {
		struct pp_dumped_code dumped;
		struct pp_rescue_state rescue;
	};
	bool is_bytecode, was_unmapped; /* the second at the latest sweep */
	uint8_t record[];		/* encoded */
};

/* A runtime is kept with the modules, at the address of its id: nothing is mapped that low. */
static struct pp_range_map modules, code;

/* By sink: whether there was any code before it. Most sinks can skip all lookups. */
static bool began_after_code[PP_MAX_SINKS];

/* Beyond 1 GB, records are left out of the catalog and counted as lost. */
static void *allocate(size_t size)
{
	static size_t left = 1 << 30;
	void *memory = size <= left ? pp_map(size) : NULL;

	left -= memory ? size : 0;
	return memory;
}

static struct pp_record record_of(const struct pp_range *range)
{
	const struct catalog_entry *entry = range->data;
	struct pp_cursor bytes = pp_cursor_over(entry->record, range->size - sizeof(*entry));
	struct pp_record record;

	pp_stream_take_record(&bytes, &record);
	record.time_ns = entry->time_ns;
	if (record.type == PP_RECORD_CODE_LOAD) {
		record.code.avma = range->start_avma;
		record.code.size = range->end_avma - range->start_avma;
	}
	return record;
}

static void send_once(struct pp_sink *sink, const struct pp_range *range, bool with_machine_code)
{
	struct catalog_entry *entry = range->data;

	if (!pp_sink_set_add(&entry->sent_to, sink->index))
		return;
	struct pp_record record = record_of(range);

	if (!with_machine_code)
		record.code.bytes = record.code.unwinding = (struct pp_bytes){ 0 };
	pp_sink_put(sink, &record);
}

static void send_all(struct pp_sink *sink, const struct pp_range_map *map, bool with_machine_code)
{
	for (struct pp_range range = { 0 }; pp_range_map_next(map, range.end_avma, &range);)
		send_once(sink, &range, with_machine_code);
}

static bool takes_older_code(const struct pp_sink *sink)
{
	return began_after_code[sink->index] && sink->older_code != PP_OLDER_CODE_NONE;
}

/* The code in this range is about to go, but samples in it may still be on their way. */
static void send_before_loss(uint64_t start_avma, uint64_t end_avma)
{
	PP_FOR_EACH_SINK(sink) {
		struct pp_range range = { .end_avma = start_avma };

		while (takes_older_code(sink) && pp_range_map_next(&code, range.end_avma, &range) &&
		       range.start_avma < end_avma)
			send_once(sink, &range, true);
	}
}

/* Every open sink has just been given the record. */
static void add(struct pp_range_map *map, uint64_t start_avma, uint64_t end_avma,
		const struct pp_record *record)
{
	if (end_avma <= start_avma)
		return;
	struct catalog_entry *entry =
		pp_range_map_reserve(map, sizeof(*entry) + pp_stream_record_size(record), allocate);

	if (entry) {
		*entry = (struct catalog_entry){
			.sent_to = pp_sink_set_all(),
			.rescue = { 0 },
			.time_ns = record->time_ns,
			.is_bytecode = record->type == PP_RECORD_CODE_LOAD &&
				       (record->code.flags & PP_CODE_IS_BYTECODE)
		};
		pp_stream_put_record(entry->record, record);
		if (pp_range_map_insert(map, start_avma, end_avma, entry, allocate))
			return;
	}
	/* What lay there must not give its names to what does now. */
	for (struct pp_range old;
	     pp_range_map_next(map, start_avma, &old) && old.start_avma < end_avma;)
		pp_range_map_remove(map, old.start_avma);
	pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
}

static bool find_code_at(uint64_t avma, struct pp_range *range_ret)
{
	return pp_range_map_find(&code, avma, range_ret) && range_ret->start_avma == avma;
}

static void unload_code(uint64_t avma)
{
	send_before_loss(avma, avma + 1);
	pp_range_map_remove(&code, avma);
}

static void move_code(const struct pp_record *move)
{
	uint64_t new_avma = move->code.new_avma;
	struct pp_range range;

	if (!find_code_at(move->code.avma, &range)) {
		unload_code(new_avma);
		return;
	}
	struct catalog_entry *entry = range.data;
	uint64_t size = move->code.size ?: range.end_avma - range.start_avma;

	send_before_loss(range.start_avma, range.end_avma);
	send_before_loss(new_avma, new_avma + size);
	entry->time_ns = move->time_ns;
	entry->was_unmapped = false;
	if (!pp_range_map_move(&code, range.start_avma, new_avma, size, allocate) &&
	    new_avma + size > new_avma)
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
}

/*
 * V8 does not say when it frees bytecode, and its heap wanders through the address space, so newer
 * code seldom replaces it. It goes once two sweeps have found its page unmapped: at the first, the
 * record of its move may still be in the queue.
 */
static void sweep_bytecode(void)
{
	enum { LEAST_LOADS = 10000 };
	static size_t loads, kept;
	uint64_t page = 0;
	bool is_mapped = true;

	if (++loads < PP_MAX(kept / 4, LEAST_LOADS))
		return;
	loads = kept = 0;
	for (struct pp_range range = { 0 }; pp_range_map_next(&code, range.end_avma, &range);
	     kept++) {
		struct catalog_entry *entry = range.data;

		if (!entry->is_bytecode)
			continue;
		if (page != range.start_avma / PP_LEAST_PAGE_BYTES) {
			page = range.start_avma / PP_LEAST_PAGE_BYTES;
			is_mapped = pp_is_readable(page * PP_LEAST_PAGE_BYTES);
		}
		if (!is_mapped && entry->was_unmapped)
			unload_code(range.start_avma);
		else
			entry->was_unmapped = !is_mapped;
	}
}

static void observe(const struct pp_record *record)
{
	switch (record->type) {
	case PP_RECORD_MODULE:
		add(&modules, record->module.start_avma, record->module.end_avma, record);
		break;
	case PP_RECORD_MODULE_UNLOAD:
		pp_range_map_remove(&modules, record->module.start_avma);
		break;
	case PP_RECORD_RUNTIME:
		add(&modules, record->runtime.id, record->runtime.id + 1, record);
		break;
	case PP_RECORD_CODE_LOAD:
		send_before_loss(record->code.avma, record->code.avma + record->code.size);
		add(&code, record->code.avma, record->code.avma + record->code.size, record);
		if (record->code.flags & PP_CODE_IS_BYTECODE)
			sweep_bytecode();
		break;
	case PP_RECORD_CODE_MOVE:
		move_code(record);
		break;
	case PP_RECORD_CODE_UNLOAD:
		unload_code(record->code.avma);
		break;
	default:
		break;
	}
}

struct pp_dumped_code *pp_catalog_dumped(uint64_t avma)
{
	struct pp_range range;

	return find_code_at(avma, &range) ? &((struct catalog_entry *)range.data)->dumped : NULL;
}

struct pp_rescue_state *pp_catalog_next_module(struct pp_record *record)
{
	for (struct pp_range range = { .end_avma = record->module.end_avma };
	     pp_range_map_next(&modules, range.end_avma, &range);) {
		*record = record_of(&range);
		if (record->type == PP_RECORD_MODULE)
			return &((struct catalog_entry *)range.data)->rescue;
	}
	return NULL;
}

static void sink_opened(struct pp_sink *sink)
{
	struct pp_range first;

	send_all(sink, &modules, true);
	began_after_code[sink->index] = pp_range_map_next(&code, 0, &first);
}

static void sink_frames(struct pp_sink *sink, const uint64_t *frames, uint32_t count)
{
	struct pp_range range;

	for (uint32_t i = 0; takes_older_code(sink) && i < count; i++) {
		if (pp_range_map_find(&code, frames[i], &range))
			send_once(sink, &range, true);
	}
}

static void sink_closing(struct pp_sink *sink)
{
	if (sink->older_code == PP_OLDER_CODE_RUNDOWN && takes_older_code(sink))
		send_all(sink, &code, false);
}

static void after_fork(void)
{
	pp_range_map_after_fork(&modules);
	pp_range_map_after_fork(&code);
}

const struct pp_component pp_component_catalog = {
	.sampler_after_fork = after_fork,
	.observe = observe,
	.sink_opened = sink_opened,
	.sink_closing = sink_closing,
	.sink_frames = sink_frames,
};
