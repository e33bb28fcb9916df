#include "format/readers/nettrace.h"

enum { NS_PER_SECOND = 1000000000 };

struct pp_nettrace_state {
	GPtrArray *all_types; /* owns them: events outlive their session's table */
	GStringChunk *texts;
	GHashTable *types;     /* by id */
	GHashTable *stacks;    /* by id: where the stack's size field is */
	GHashTable *sequences; /* by writing thread: the last number seen */
	uint64_t ticks_per_second;
	bool joined_late;
};

G_DEFINE_QUARK(pp_nettrace_error, pp_nettrace_error)

struct pp_nettrace *pp_nettrace_create(void)
{
	struct pp_nettrace *trace = g_new0(struct pp_nettrace, 1);

	trace->events = g_array_new(false, false, sizeof(struct pp_nettrace_event));
	trace->state = g_new0(struct pp_nettrace_state, 1);
	trace->state->all_types = g_ptr_array_new_with_free_func(g_free);
	trace->state->texts = g_string_chunk_new(4096);
	trace->state->types = g_hash_table_new(NULL, NULL);
	trace->state->stacks = g_hash_table_new(NULL, NULL);
	trace->state->sequences = g_hash_table_new(NULL, NULL);
	return trace;
}

void pp_nettrace_destroy(struct pp_nettrace *trace)
{
	if (!trace)
		return;
	g_ptr_array_unref(trace->state->all_types);
	g_string_chunk_free(trace->state->texts);
	g_hash_table_unref(trace->state->types);
	g_hash_table_unref(trace->state->stacks);
	g_hash_table_unref(trace->state->sequences);
	g_free(trace->state);
	g_array_unref(trace->events);
	g_free(trace);
}

char *pp_nettrace_text(struct pp_cursor *cursor)
{
	struct pp_bytes bytes = pp_nettrace_take_text(cursor);
	g_autofree gunichar2 *units = g_memdup2(bytes.data, bytes.size); // for its alignment
	glong count = bytes.size / 2;

	if (count == 0)
		return g_strdup("");
	char *text = g_utf16_to_utf8(units, count, NULL, NULL, NULL);

	if (text)
		return text;
	for (glong i = 0; i < count; i++)
		if ((units[i] & 0xf800) == 0xd800)
			units[i] = 0xfffd;
	return g_utf16_to_utf8(units, count, NULL, NULL, NULL);
}

/* Times are kept below 2^62, so that consumers may add and subtract them freely. */
static uint64_t ticks_to_ns(const struct pp_nettrace_state *state, uint64_t ticks)
{
	unsigned __int128 ns = (unsigned __int128)ticks * NS_PER_SECOND / state->ticks_per_second;

	return MIN(ns, (UINT64_C(1) << 62) - 1);
}

static uint64_t read_time_of_day_ns(struct pp_cursor *cursor)
{
	enum { YEAR, MONTH, WEEKDAY, DAY, HOUR, MINUTE, SECOND, MILLISECOND, FIELDS };
	uint16_t at[FIELDS];

	for (size_t i = 0; i < FIELDS; i++)
		at[i] = pp_cursor_u16(cursor);
	g_autoptr(GDateTime) time =
		g_date_time_new_utc(at[YEAR], at[MONTH], at[DAY], at[HOUR], at[MINUTE], at[SECOND]);

	if (!time)
		return 0;
	return ((uint64_t)g_date_time_to_unix(time) * 1000 + at[MILLISECOND]) * 1000000;
}

static void read_trace(struct pp_nettrace *trace, struct pp_cursor *cursor, bool is_copy)
{
	struct pp_nettrace_state *state = trace->state;
	uint64_t realtime_ns = read_time_of_day_ns(cursor);
	uint64_t ticks = pp_cursor_u64(cursor);
	uint64_t ticks_per_second = pp_cursor_u64(cursor);
	uint32_t pointer_size = pp_cursor_u32(cursor);
	uint32_t pid = pp_cursor_u32(cursor);

	pp_cursor_u32(cursor); // processors
	uint32_t sample_period_ns = pp_cursor_u32(cursor);

	if (cursor->failed || ticks_per_second == 0 || (pointer_size != 4 && pointer_size != 8)) {
		pp_cursor_fail(cursor);
		return;
	}
	g_hash_table_remove_all(state->types);
	g_hash_table_remove_all(state->stacks);
	g_hash_table_remove_all(state->sequences);
	state->joined_late = is_copy;
	state->ticks_per_second = ticks_per_second;
	if (trace->pointer_size != 0)
		return;
	trace->start_ns = ticks_to_ns(state, ticks);
	trace->realtime_ns = realtime_ns;
	trace->sample_period_ns = sample_period_ns;
	trace->pointer_size = pointer_size;
	trace->pid = pid;
}

/* Field descriptions follow, but no consumer needs them. */
static bool read_type(struct pp_nettrace_state *state, struct pp_cursor *cursor)
{
	struct pp_nettrace_type type;
	uint32_t type_id = pp_cursor_u32(cursor);
	g_autofree char *provider = pp_nettrace_text(cursor);

	type.id = pp_cursor_u32(cursor);
	g_autofree char *name = pp_nettrace_text(cursor);

	pp_cursor_u64(cursor); // keywords
	type.version = pp_cursor_u32(cursor);
	if (cursor->failed)
		return false;
	type.provider = g_string_chunk_insert_const(state->texts, provider);
	type.name = g_string_chunk_insert_const(state->texts, name);
	void *kept = g_memdup2(&type, sizeof(type));

	g_ptr_array_add(state->all_types, kept);
	g_hash_table_insert(state->types, GUINT_TO_POINTER(type_id), kept);
	return true;
}

static void read_stacks(struct pp_nettrace_state *state, struct pp_cursor *cursor)
{
	uint32_t id = pp_cursor_u32(cursor);

	for (uint32_t count = pp_cursor_u32(cursor); count > 0; count--, id++) {
		const uint8_t *start = cursor->at;

		pp_cursor_take(cursor, pp_cursor_u32(cursor));
		if (cursor->failed)
			return;
		g_hash_table_insert(state->stacks, GUINT_TO_POINTER(id), (void *)start);
	}
}

static struct pp_bytes find_stack(const struct pp_nettrace_state *state, uint32_t id)
{
	const uint8_t *start = g_hash_table_lookup(state->stacks, GUINT_TO_POINTER(id));

	if (!start)
		return (struct pp_bytes){ 0 };
	struct pp_cursor size = pp_cursor_over(start, sizeof(uint32_t));

	return (struct pp_bytes){ start + sizeof(uint32_t), pp_cursor_u32(&size) };
}

/*
 * Each writing thread numbers its events, those that it had to drop too, so a gap in the numbers is
 * a loss. `last` is the thread's latest number. `kept` is 1 if that event is in the trace, and 0 if
 * a sequence point gave the number. Returns how many were newly found to be lost.
 */
static uint32_t count_lost(struct pp_nettrace *trace, uint32_t tid, uint32_t last, uint32_t kept)
{
	struct pp_nettrace_state *state = trace->state;
	void *key = GUINT_TO_POINTER(tid), *before = NULL;
	bool is_known = g_hash_table_lookup_extended(state->sequences, key, NULL, &before);
	int32_t gap = (int32_t)(last - kept - GPOINTER_TO_UINT(before));

	// A lower number on an event means a new thread with a reused id. On a sequence point it
	// may only be out of date, so it is not stored.
	if (kept > 0 || gap > 0)
		g_hash_table_insert(state->sequences, key, GUINT_TO_POINTER(last));
	if (gap <= 0 || (!is_known && state->joined_late))
		return 0;
	trace->lost_events += gap;
	return gap;
}

static void read_sequence_point(struct pp_nettrace *trace, struct pp_cursor *cursor)
{
	pp_cursor_u64(cursor); // its time
	for (uint32_t count = pp_cursor_u32(cursor); count > 0; count--) {
		uint32_t tid = pp_cursor_u64(cursor);
		uint32_t sequence = pp_cursor_u32(cursor);

		if (cursor->failed)
			return;
		count_lost(trace, tid, sequence, 0);
	}
	g_hash_table_remove_all(trace->state->stacks);
}

static void add_event(struct pp_nettrace *trace, const struct pp_nettrace_header *header,
		      struct pp_bytes payload)
{
	struct pp_nettrace_state *state = trace->state;
	struct pp_nettrace_event event = {
		.time_ns = ticks_to_ns(state, header->ticks),
		.type = g_hash_table_lookup(state->types, GUINT_TO_POINTER(header->type_id)),
		.payload = payload,
		.stack = find_stack(state, header->stack_id),
		.tid = header->tid,
		.lost_before = count_lost(trace, header->writer_tid, header->sequence, 1),
	};

	if (event.type)
		g_array_append_val(trace->events, event);
	else
		trace->lost_events++;
}

/* Metadata comes as events too, each with a type's description for its payload. */
static void read_events(struct pp_nettrace *trace, struct pp_cursor *cursor, bool is_metadata)
{
	struct pp_nettrace_events events = pp_nettrace_events_begin(cursor);

	for (struct pp_bytes payload; pp_nettrace_next_payload(&events, &payload);) {
		struct pp_cursor description = pp_cursor_over(payload.data, payload.size);

		if (!is_metadata)
			add_event(trace, &events.header, payload);
		else if (!read_type(trace->state, &description))
			pp_cursor_fail(cursor);
	}
}

void pp_nettrace_add_block(struct pp_nettrace *trace, enum pp_nettrace_block_kind kind,
			   struct pp_bytes body, bool is_copy)
{
	struct pp_cursor cursor = pp_cursor_over(body.data, body.size);

	if (kind == PP_NETTRACE_TRACE)
		read_trace(trace, &cursor, is_copy);
	else if (trace->pointer_size == 0)
		pp_cursor_fail(&cursor);
	else if (kind == PP_NETTRACE_METADATA || kind == PP_NETTRACE_EVENTS)
		read_events(trace, &cursor, kind == PP_NETTRACE_METADATA);
	else if (kind == PP_NETTRACE_STACKS)
		read_stacks(trace->state, &cursor);
	else if (kind == PP_NETTRACE_SEQUENCE_POINT)
		read_sequence_point(trace, &cursor);
	trace->damaged_blocks += cursor.failed;
}

static int compare_times(const void *a, const void *b)
{
	const struct pp_nettrace_event *first = a, *second = b;

	return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

void pp_nettrace_finish(struct pp_nettrace *trace)
{
	// The sort is stable, which keeps a thread's events in order within one tick.
	g_array_sort(trace->events, compare_times);
}

struct pp_nettrace *pp_nettrace_parse(struct pp_bytes file, GError **error)
{
	g_autoptr(pp_nettrace) trace = pp_nettrace_create();
	struct pp_cursor rest = pp_cursor_over(file.data, file.size);
	struct pp_nettrace_block block;
	enum pp_nettrace_step step;

	while ((step = pp_nettrace_take_block(&rest, file.size - rest.left, &block)) ==
	       PP_NETTRACE_GOT_BLOCK)
		pp_nettrace_add_block(trace, block.kind, block.body, false);
	if (step == PP_NETTRACE_OTHER_VERSION) {
		g_set_error(error, PP_NETTRACE_ERROR, PP_NETTRACE_ERROR_VERSION,
			    "this is %s format %u; preprof reads nettrace formats 4 and 5",
			    block.version < 4 ? "netperf" : "nettrace", block.version);
		return NULL;
	}
	if (trace->pointer_size == 0) {
		g_set_error(error, PP_NETTRACE_ERROR, PP_NETTRACE_ERROR_DAMAGED,
			    "the nettrace header is cut short or damaged");
		return NULL;
	}
	trace->damaged_blocks += step == PP_NETTRACE_DAMAGED;
	trace->is_complete = step == PP_NETTRACE_AT_END;
	pp_nettrace_finish(trace);
	return g_steal_pointer(&trace);
}
