#include "preload/sampler/record/catalog.h"

#include "preload/sampler/record/spans.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/record_queue.h"

/* A runtime is kept with the modules, at the address of its id: nothing is mapped that low. */
static struct pp_spans modules, code;

/*
 * An entry of `code` has a bit for each sink that has it. So that a new sink need not touch every
 * entry, a bit counts only if the entry's stamp is no older than the sink's.
 */
static struct {
	struct pp_sink *sink; /* NULL if it is owed nothing */
	uint32_t stamp;
	bool wants_rundown;
} creditors[PP_MAX_SINKS];
static uint32_t latest_stamp;

static bool is_owed(const struct pp_span_entry *entry, unsigned index)
{
	return creditors[index].sink &&
	       (entry->stamp < creditors[index].stamp || !(entry->bits >> index & 1));
}

static void pay(struct pp_span_entry *entry, unsigned index)
{
	struct pp_record record = pp_span_record(entry);

	for (unsigned other = 0; other < PP_MAX_SINKS; other++) {
		if (is_owed(entry, other))
			entry->bits &= ~(1U << other);
	}
	entry->bits |= 1U << index;
	entry->stamp = latest_stamp;
	pp_sink_put(creditors[index].sink, &record);
}

/* Samples in it may still be on their way, so it is paid for before it goes. */
static void retire(struct pp_spans *spans, struct pp_span_entry *entry)
{
	for (unsigned index = 0; spans == &code && index < PP_MAX_SINKS; index++) {
		if (is_owed(entry, index))
			pay(entry, index);
	}
	pp_spans_remove(spans, entry);
}

/* The entry that started there, or NULL. */
static struct pp_span_entry *unload(struct pp_spans *spans, uint64_t start_avma)
{
	struct pp_span_entry *entry = pp_spans_from(spans, start_avma);

	if (!entry || entry->start_avma != start_avma)
		return NULL;
	retire(spans, entry);
	return entry;
}

static void load(struct pp_spans *spans, uint64_t start_avma, uint64_t end_avma,
		 const struct pp_record *record)
{
	struct pp_span_entry *entry;

	if (end_avma <= start_avma)
		return;
	while ((entry = pp_spans_from(spans, start_avma)) && entry->start_avma < end_avma)
		retire(spans, entry);
	entry = pp_spans_add(spans, start_avma, end_avma, record);
	if (!entry) {
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
		return;
	}
	entry->bits = UINT16_MAX;
	entry->stamp = latest_stamp;
}

static void load_code(const struct pp_record *record)
{
	uint64_t start_avma = record->code.avma;

	load(&code, start_avma, start_avma + record->code.size, record);
}

static void move_code(const struct pp_record *move)
{
	const struct pp_span_entry *entry = unload(&code, move->code.avma);

	if (!entry) {
		unload(&code, move->code.new_avma);
		return;
	}
	struct pp_record record = pp_span_record(entry);

	record.time_ns = move->time_ns;
	record.code.avma = move->code.new_avma;
	record.code.size = move->code.size ?: record.code.size;
	load_code(&record);
}

static void observe(const struct pp_record *record)
{
	switch (record->type) {
	case PP_RECORD_MODULE:
		load(&modules, record->module.start_avma, record->module.end_avma, record);
		break;
	case PP_RECORD_MODULE_UNLOAD:
		unload(&modules, record->module.start_avma);
		break;
	case PP_RECORD_RUNTIME:
		load(&modules, record->runtime.id, record->runtime.id + 1, record);
		break;
	case PP_RECORD_CODE_LOAD:
		load_code(record);
		break;
	case PP_RECORD_CODE_MOVE:
		move_code(record);
		break;
	case PP_RECORD_CODE_UNLOAD:
		unload(&code, record->code.avma);
		break;
	default:
		break;
	}
}

static void sink_opened(struct pp_sink *sink)
{
	for (const struct pp_span_entry *entry = pp_spans_from(&modules, 0); entry;
	     entry = pp_spans_from(&modules, entry->end_avma)) {
		struct pp_record record = pp_span_record(entry);

		pp_sink_put(sink, &record);
	}
	creditors[sink->index].sink = pp_spans_from(&code, 0) ? sink : NULL;
	creditors[sink->index].stamp = ++latest_stamp;
	creditors[sink->index].wants_rundown = false;
}

static void sink_frames(struct pp_sink *sink, const uint64_t *frames, uint32_t count)
{
	for (uint32_t i = 0; creditors[sink->index].sink && i < count; i++) {
		struct pp_span_entry *entry = pp_spans_from(&code, frames[i]);

		if (entry && entry->start_avma <= frames[i] && is_owed(entry, sink->index))
			pay(entry, sink->index);
	}
}

void pp_ledger_choose_rundown(const struct pp_sink *sink, bool wants_rundown)
{
	creditors[sink->index].wants_rundown = wants_rundown;
	if (!wants_rundown)
		creditors[sink->index].sink = NULL;
}

static void run_down(struct pp_sink *sink)
{
	for (const struct pp_span_entry *entry = pp_spans_from(&code, 0); entry;
	     entry = pp_spans_from(&code, entry->end_avma)) {
		if (!is_owed(entry, sink->index))
			continue;

		struct pp_record record = pp_span_record(entry);

		record.code.bytes = record.code.unwinding = (struct pp_bytes){ 0 };
		pp_sink_put(sink, &record);
	}
}

static void sink_closing(struct pp_sink *sink)
{
	if (creditors[sink->index].wants_rundown)
		run_down(sink);
	creditors[sink->index].sink = NULL;
}

static void after_fork(void)
{
	for (unsigned index = 0; index < PP_MAX_SINKS; index++)
		creditors[index].sink = NULL;
	pp_spans_after_fork(&modules);
	pp_spans_after_fork(&code);
}

const struct pp_component pp_component_catalog = {
	.after_fork = after_fork,
	.observe = observe,
	.sink_opened = sink_opened,
	.sink_closing = sink_closing,
	.sink_frames = sink_frames,
};
