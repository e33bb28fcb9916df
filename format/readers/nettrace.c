#include "format/readers/nettrace.h"

enum { NS_PER_SECOND = 1000000000 };

struct pp_nettrace_state {
	GPtrArray *owned; /* the types and threads, since events outlive the tables of those */
	GStringChunk *texts;
	GHashTable *types;     /* by id */
	GHashTable *threads;   /* by index */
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
	trace->state->owned = g_ptr_array_new_with_free_func(g_free);
	trace->state->texts = g_string_chunk_new(4096);
	trace->state->types = g_hash_table_new(NULL, NULL);
	trace->state->threads = g_hash_table_new(NULL, NULL);
	trace->state->stacks = g_hash_table_new(NULL, NULL);
	trace->state->sequences = g_hash_table_new(NULL, NULL);
	return trace;
}

void pp_nettrace_destroy(struct pp_nettrace *trace)
{
	if (!trace)
		return;
	g_ptr_array_unref(trace->state->owned);
	g_string_chunk_free(trace->state->texts);
	g_hash_table_unref(trace->state->types);
	g_hash_table_unref(trace->state->threads);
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

/* A text of format 6: UTF-8 after its length. It lasts as long as the trace. */
static const char *read_string(struct pp_nettrace_state *state, struct pp_cursor *cursor)
{
	struct pp_bytes bytes = pp_cursor_take(cursor, pp_cursor_uleb(cursor));
	g_autofree char *text = g_strndup(bytes.size > 0 ? bytes.data : "", bytes.size);

	return g_string_chunk_insert_const(state->texts, text);
}

struct trace_facts {
	uint32_t pid, sample_period_ns;
};

static struct trace_facts read_facts(struct pp_cursor *cursor)
{
	struct trace_facts facts = { .pid = pp_cursor_u32(cursor) };

	pp_cursor_u32(cursor); // processors
	facts.sample_period_ns = pp_cursor_u32(cursor);
	return facts;
}

static struct trace_facts read_facts_6(struct pp_nettrace_state *state, struct pp_cursor *cursor)
{
	struct trace_facts facts = { 0 };

	for (uint32_t left = pp_cursor_u32(cursor); left > 0 && !cursor->failed; left--) {
		const char *key = read_string(state, cursor);
		uint32_t value = g_ascii_strtoull(read_string(state, cursor), NULL, 10);

		if (g_str_equal(key, "ProcessId"))
			facts.pid = value;
		else if (g_str_equal(key, "ExpectedCPUSamplingRate"))
			facts.sample_period_ns = value;
	}
	return facts;
}

static void read_trace(struct pp_nettrace *trace, struct pp_cursor *cursor, bool is_format_6,
		       bool is_copy)
{
	struct pp_nettrace_state *state = trace->state;
	uint64_t realtime_ns = read_time_of_day_ns(cursor);
	uint64_t ticks = pp_cursor_u64(cursor);
	uint64_t ticks_per_second = pp_cursor_u64(cursor);
	uint32_t pointer_size = pp_cursor_u32(cursor);
	struct trace_facts facts = is_format_6 ? read_facts_6(state, cursor) : read_facts(cursor);

	if (cursor->failed || ticks_per_second == 0 || (pointer_size != 4 && pointer_size != 8)) {
		pp_cursor_fail(cursor);
		return;
	}
	g_hash_table_remove_all(state->types);
	g_hash_table_remove_all(state->threads);
	g_hash_table_remove_all(state->stacks);
	g_hash_table_remove_all(state->sequences);
	state->joined_late = is_copy;
	state->ticks_per_second = ticks_per_second;
	if (trace->pointer_size != 0)
		return;
	trace->start_ns = ticks_to_ns(state, ticks);
	trace->realtime_ns = realtime_ns;
	trace->sample_period_ns = facts.sample_period_ns;
	trace->pointer_size = pointer_size;
	trace->pid = facts.pid;
}

static void keep(struct pp_nettrace_state *state, GHashTable *table, uint32_t id, const void *entry,
		 size_t size)
{
	void *kept = g_memdup2(entry, size);

	g_ptr_array_add(state->owned, kept);
	g_hash_table_insert(table, GUINT_TO_POINTER(id), kept);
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
	keep(state, state->types, type_id, &type, sizeof(type));
	return true;
}

/* The version is among a type's optional properties. The size of an unknown one cannot be told. */
static uint32_t find_version_6(struct pp_cursor properties)
{
	enum { OPCODE = 1, KEYWORDS = 3, MESSAGE, DESCRIPTION, KEY_VALUE, GUID, LEVEL, VERSION };
	static const uint8_t sizes[VERSION] = {
		[OPCODE] = 1, [KEYWORDS] = 8, [GUID] = 16, [LEVEL] = 1
	};
	static const uint8_t texts[VERSION] = { [MESSAGE] = 1, [DESCRIPTION] = 1, [KEY_VALUE] = 2 };
	uint8_t kind;

	while ((kind = pp_cursor_u8(&properties)) < VERSION && sizes[kind] + texts[kind] > 0) {
		pp_cursor_take(&properties, sizes[kind]);
		for (size_t i = 0; i < texts[kind]; i++)
			pp_cursor_take(&properties, pp_cursor_uleb(&properties));
	}
	return kind == VERSION ? pp_cursor_u8(&properties) : 0;
}

static void read_types_6(struct pp_nettrace_state *state, struct pp_cursor *cursor)
{
	pp_cursor_take(cursor, pp_cursor_u16(cursor)); // a header
	while (cursor->left > 0) {
		struct pp_cursor row = pp_cursor_split(cursor, pp_cursor_u16(cursor));
		uint32_t type_id = pp_cursor_uleb(&row);
		struct pp_nettrace_type type = { .provider = read_string(state, &row) };

		type.id = pp_cursor_uleb(&row);
		type.name = read_string(state, &row);
		if (row.failed)
			return pp_cursor_fail(cursor);
		for (uint16_t fields = pp_cursor_u16(&row); fields > 0 && !row.failed; fields--)
			pp_cursor_take(&row, pp_cursor_u16(&row));
		type.version = find_version_6(pp_cursor_split(&row, pp_cursor_u16(&row)));
		keep(state, state->types, type_id, &type, sizeof(type));
	}
}

static void read_threads_6(struct pp_nettrace_state *state, struct pp_cursor *cursor)
{
	enum { NAME = 1, PROCESS_ID, THREAD_ID, KEY_VALUE };

	while (cursor->left > 0) {
		struct pp_cursor row = pp_cursor_split(cursor, pp_cursor_u16(cursor));
		struct pp_nettrace_thread thread = { .name = "" };
		uint32_t index = pp_cursor_uleb(&row);

		if (row.failed)
			return pp_cursor_fail(cursor);
		for (uint8_t kind; (kind = pp_cursor_u8(&row)) >= NAME && kind <= KEY_VALUE;) {
			if (kind == NAME)
				thread.name = read_string(state, &row);
			else if (kind == PROCESS_ID)
				thread.pid = pp_cursor_uleb(&row);
			else if (kind == THREAD_ID)
				thread.tid = pp_cursor_uleb(&row);
			else
				for (int i = 0; i < 2; i++)
					pp_cursor_take(&row, pp_cursor_uleb(&row));
		}
		keep(state, state->threads, index, &thread, sizeof(thread));
	}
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

/* Read a thread's index and its latest number. Returns the index. */
static uint32_t read_last_number_6(struct pp_nettrace *trace, struct pp_cursor *cursor)
{
	uint32_t index = pp_cursor_uleb(cursor), sequence = pp_cursor_uleb(cursor);

	if (!cursor->failed)
		count_lost(trace, index, sequence, 0);
	return index;
}

static void read_sequence_point_6(struct pp_nettrace *trace, struct pp_cursor *cursor)
{
	enum { FORGETS_THREADS = 1, FORGETS_TYPES = 2 };

	pp_cursor_u64(cursor); // its time
	uint32_t flags = pp_cursor_u32(cursor);

	for (uint32_t left = pp_cursor_u32(cursor); left > 0 && !cursor->failed; left--)
		read_last_number_6(trace, cursor);
	g_hash_table_remove_all(trace->state->stacks);
	if (flags & FORGETS_THREADS)
		g_hash_table_remove_all(trace->state->threads);
	if (flags & FORGETS_TYPES)
		g_hash_table_remove_all(trace->state->types);
}

static void remove_threads_6(struct pp_nettrace *trace, struct pp_cursor *cursor)
{
	while (cursor->left > 0) {
		void *index = GUINT_TO_POINTER(read_last_number_6(trace, cursor));

		g_hash_table_remove(trace->state->threads, index);
		g_hash_table_remove(trace->state->sequences, index);
	}
}

static void add_event(struct pp_nettrace *trace, const struct pp_nettrace_header *header,
		      struct pp_bytes payload, bool is_format_6)
{
	struct pp_nettrace_state *state = trace->state;
	struct pp_nettrace_event event = {
		.time_ns = ticks_to_ns(state, header->ticks),
		.type = g_hash_table_lookup(state->types, GUINT_TO_POINTER(header->type_id)),
		.thread = g_hash_table_lookup(state->threads, GUINT_TO_POINTER(header->tid)),
		.payload = payload,
		.stack = find_stack(state, header->stack_id),
		.tid = header->tid,
		.lost_before = count_lost(trace, header->writer_tid, header->sequence, 1),
	};

	if (event.thread && event.thread->tid)
		event.tid = event.thread->tid;
	if (event.type && (event.thread || !is_format_6))
		g_array_append_val(trace->events, event);
	else
		trace->lost_events++;
}

/* Before format 6, metadata comes as events too, each with a type's description for its payload. */
static void read_events(struct pp_nettrace *trace, struct pp_cursor *cursor,
			enum pp_nettrace_block_kind kind)
{
	struct pp_nettrace_events events =
		pp_nettrace_events_begin(cursor, kind == PP_NETTRACE_EVENTS_6);

	for (struct pp_bytes payload; pp_nettrace_next_payload(&events, &payload);) {
		struct pp_cursor description = pp_cursor_over(payload.data, payload.size);

		if (kind != PP_NETTRACE_METADATA)
			add_event(trace, &events.header, payload, events.is_format_6);
		else if (!read_type(trace->state, &description))
			pp_cursor_fail(cursor);
	}
}

void pp_nettrace_add_block(struct pp_nettrace *trace, enum pp_nettrace_block_kind kind,
			   struct pp_bytes body, bool is_copy)
{
	struct pp_cursor cursor = pp_cursor_over(body.data, body.size);

	if (kind == PP_NETTRACE_TRACE || kind == PP_NETTRACE_TRACE_6)
		read_trace(trace, &cursor, kind == PP_NETTRACE_TRACE_6, is_copy);
	else if (trace->pointer_size == 0)
		pp_cursor_fail(&cursor);
	else if (kind == PP_NETTRACE_METADATA || kind == PP_NETTRACE_EVENTS ||
		 kind == PP_NETTRACE_EVENTS_6)
		read_events(trace, &cursor, kind);
	else if (kind == PP_NETTRACE_STACKS)
		read_stacks(trace->state, &cursor);
	else if (kind == PP_NETTRACE_SEQUENCE_POINT)
		read_sequence_point(trace, &cursor);
	else if (kind == PP_NETTRACE_METADATA_6)
		read_types_6(trace->state, &cursor);
	else if (kind == PP_NETTRACE_THREADS_6)
		read_threads_6(trace->state, &cursor);
	else if (kind == PP_NETTRACE_SEQUENCE_POINT_6)
		read_sequence_point_6(trace, &cursor);
	else if (kind == PP_NETTRACE_REMOVED_THREADS_6)
		remove_threads_6(trace, &cursor);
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

void pp_nettrace_keep_process(struct pp_nettrace *trace, uint32_t pid)
{
	struct pp_nettrace_event *events = (void *)trace->events->data;
	size_t kept = 0;

	for (size_t i = 0; i < trace->events->len; i++)
		if (pp_nettrace_pid(trace, &events[i]) == pid)
			events[kept++] = events[i];
	g_array_set_size(trace->events, kept);
}

struct pp_nettrace *pp_nettrace_parse(struct pp_bytes file, GError **error)
{
	g_autoptr(pp_nettrace) trace = pp_nettrace_create();
	struct pp_cursor rest = pp_cursor_over(file.data, file.size);
	struct pp_nettrace_block block;
	enum pp_nettrace_step step;
	uint32_t version = 0;

	while ((step = pp_nettrace_take_block(&rest, file.size - rest.left, &version, &block)) ==
	       PP_NETTRACE_GOT_BLOCK)
		pp_nettrace_add_block(trace, block.kind, block.body, false);
	if (step == PP_NETTRACE_OTHER_VERSION) {
		g_set_error(error, PP_NETTRACE_ERROR, PP_NETTRACE_ERROR_VERSION,
			    "this is %s format %u; preprof reads nettrace formats 4 to 6",
			    version < 4 ? "netperf" : "nettrace", version);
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
