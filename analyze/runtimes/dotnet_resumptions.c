/*
 * Each thread collects records in a buffer, which becomes one event when it is full, or within a
 * second or two. A record is an id, the ticks since the one before, a length and a payload. How
 * many bytes the length has depends on the id, by a manifest that the runtime sends when it starts.
 */
#include "analyze/runtimes/dotnet_resumptions.h"

#include "analyze/runtimes/dotnet_event.h"
#include "analyze/runtimes/run_timeline.h"

enum { BUFFER_VERSION = 1, NS_PER_SECOND = 1000000000 };

/* "Runtime" is the runtime's own async, and "machine" a state machine that the compiler made. */
enum {
	RUNTIME_SUSPENDS = 3,
	RUNTIME_COMPLETES = 4,
	RUNTIME_RESUMES = 7,
	MACHINE_SUSPENDS = 13,
	MACHINE_COMPLETES = 14,
	MACHINE_RESUMES = 16,
	MACHINE_GAINS_AWAITERS = 19,
	THREAD_STARTS_AFRESH = 20,
	METADATA = 22,
};

struct resuming_thread {
	GArray *timeline;
	uint32_t current;
	uint64_t known_until_ns; /* when its last buffer was sent */
};

struct resumption_reader {
	struct pp_dotnet_resumptions *result;
	uint8_t length_sizes[256]; /* by id */
	uint64_t ticks_per_second;
	struct resuming_thread *thread;
	uint64_t now_ns;
};

static void thread_destroy(void *pointer)
{
	g_array_unref(((struct resuming_thread *)pointer)->timeline);
	g_free(pointer);
}

static void resumption_clear(void *entry)
{
	g_array_unref(((struct pp_dotnet_resumption *)entry)->chain);
}

static struct resuming_thread *thread_of(GHashTable *threads, uint32_t tid)
{
	struct resuming_thread *thread = g_hash_table_lookup(threads, GUINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new(struct resuming_thread, 1);
		*thread = (struct resuming_thread){ pp_run_timeline_create(), PP_NONE, 0 };
		g_hash_table_insert(threads, GUINT_TO_POINTER(tid), thread);
	}
	return thread;
}

static void set_current(struct resuming_thread *thread, uint64_t time_ns, uint32_t resumption)
{
	thread->current = resumption;
	pp_run_timeline_set(thread->timeline, time_ns, resumption);
}

static struct pp_dotnet_resumption *current_of(const struct resumption_reader *reader)
{
	uint32_t current = reader->thread->current;

	return current == PP_NONE
		       ? NULL
		       : &g_array_index(reader->result->all, struct pp_dotnet_resumption, current);
}

/* The first address is whole, and the others are zigzagged differences. Returns the wrapper. */
static uint8_t read_chain(struct pp_cursor *payload, bool has_states, GArray *chain)
{
	pp_cursor_u8(payload); // reserved for an id of the chain
	uint8_t wrapper = pp_cursor_u8(payload), count = pp_cursor_u8(payload);
	uint64_t avma = 0;

	pp_cursor_uleb(payload); // the dispatcher
	for (size_t i = 0; i < count && !payload->failed; i++) {
		uint64_t value = pp_cursor_uleb(payload);

		avma += i == 0 ? value : value >> 1 ^ -(value & 1);
		if (has_states)
			pp_cursor_uleb(payload);
		if (!payload->failed && chain->len < PP_DOTNET_LONGEST_CHAIN)
			g_array_append_val(chain, avma);
	}
	return wrapper;
}

static void resume(struct resumption_reader *reader, struct pp_cursor *payload, bool has_states)
{
	struct pp_dotnet_resumption new = { .chain = g_array_new(false, false, sizeof(uint64_t)),
					    .time_ns = reader->now_ns,
					    .outer = reader->thread->current };

	new.first_wrapper = read_chain(payload, has_states, new.chain);
	if (payload->failed)
		g_array_set_size(new.chain, 0);
	g_array_append_val(reader->result->all, new);
	set_current(reader->thread, reader->now_ns, reader->result->all->len - 1);
}

static void read_metadata(struct resumption_reader *reader, struct pp_cursor *payload)
{
	reader->ticks_per_second = pp_cursor_uleb(payload) ?: NS_PER_SECOND;
	for (int i = 0; i < 3; i++)
		pp_cursor_uleb(payload); // two clocks, and the size of buffers
	pp_cursor_u8(payload);		 // how many wrappers there are
	for (uint8_t left = pp_cursor_u8(payload); left > 0; left--) {
		uint8_t id = pp_cursor_u8(payload);

		pp_cursor_u8(payload); // its version: later ones only add fields
		uint8_t length_size = pp_cursor_u8(payload);

		if (payload->failed || length_size > sizeof(uint16_t))
			return pp_cursor_fail(payload);
		reader->length_sizes[id] = length_size;
	}
}

static void read_record(struct resumption_reader *reader, uint8_t id, struct pp_cursor *payload)
{
	struct pp_dotnet_resumption *current = current_of(reader);

	switch (id) {
	case RUNTIME_RESUMES:
	case MACHINE_RESUMES:
		resume(reader, payload, id == MACHINE_RESUMES);
		break;
	case MACHINE_GAINS_AWAITERS:
		if (current)
			read_chain(payload, true, current->chain);
		break;
	case RUNTIME_SUSPENDS:
	case RUNTIME_COMPLETES:
	case MACHINE_SUSPENDS:
	case MACHINE_COMPLETES:
		set_current(reader->thread, reader->now_ns, current ? current->outer : PP_NONE);
		break;
	case THREAD_STARTS_AFRESH:
		set_current(reader->thread, reader->now_ns, PP_NONE);
		break;
	case METADATA:
		read_metadata(reader, payload);
		break;
	default:
		break;
	}
}

/* Returns whether all of it could be read. */
static bool read_records(struct resumption_reader *reader, struct pp_cursor *buffer)
{
	uint32_t count = pp_cursor_u32(buffer);
	uint64_t ticks = pp_cursor_u64(buffer);

	pp_cursor_u64(buffer); // the time of its last record
	for (; count > 0; count--) {
		uint8_t id = pp_cursor_u8(buffer), length_size = reader->length_sizes[id];

		ticks += pp_cursor_uleb(buffer);
		struct pp_cursor payload = pp_cursor_split(
			buffer, length_size ? pp_cursor_uint(buffer, length_size) : 0);

		if (buffer->failed)
			return false;
		reader->now_ns =
			(unsigned __int128)ticks * NS_PER_SECOND / reader->ticks_per_second;
		read_record(reader, id, &payload);
	}
	return buffer->left == 0;
}

/* Another thread may send the buffer, so its header says whose it is. */
static void read_buffer(struct resumption_reader *reader, const struct pp_nettrace_event *event,
			bool may_be_last)
{
	struct pp_cursor payload = pp_nettrace_payload(event);
	struct pp_cursor buffer = pp_cursor_split(&payload, pp_cursor_u32(&payload));
	uint8_t version = pp_cursor_u8(&buffer);

	pp_cursor_take(&buffer, 8); // its size, and an id of the thread's
	uint32_t tid = pp_cursor_u64(&buffer);

	if (buffer.failed || version != BUFFER_VERSION)
		return;
	reader->thread = thread_of(reader->result->threads, tid);
	reader->now_ns = reader->thread->known_until_ns;
	if (!read_records(reader, &buffer))
		set_current(reader->thread, reader->now_ns, PP_NONE);
	reader->thread->known_until_ns = event->time_ns;
	if (may_be_last)
		set_current(reader->thread, event->time_ns, PP_NONE);
}

struct pp_dotnet_resumptions *pp_dotnet_resumptions_read(const struct pp_nettrace *trace)
{
	struct pp_dotnet_resumptions result = {
		.all = g_array_new(false, false, sizeof(struct pp_dotnet_resumption)),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_destroy),
	};
	// A file that joined its session late has no manifest, so this is the first release's.
	struct resumption_reader reader = {
		.result = &result,
		.length_sizes = { 0, 1, 1, 0, 0, 1, 2, 2, 2, 0, 0, 1,
				  1, 0, 0, 1, 2, 0, 0, 2, 0, 0, 2, 1 },
		.ticks_per_second = NS_PER_SECOND, // as on Linux
	};

	g_array_set_clear_func(result.all, resumption_clear);
	for (size_t i = 0; i < trace->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(trace, i);

		// A loss cannot be traced to a thread, so then any thread's next buffer may be
		// gone.
		if (pp_dotnet_event_id(event, PP_CLR_ASYNC_PROVIDER) == PP_CLR_ASYNC_BUFFER)
			read_buffer(&reader, event, trace->lost_events > 0);
	}
	return g_memdup2(&result, sizeof(result));
}

void pp_dotnet_resumptions_destroy(struct pp_dotnet_resumptions *resumptions)
{
	g_array_unref(resumptions->all);
	g_hash_table_unref(resumptions->threads);
	g_free(resumptions);
}

uint32_t pp_dotnet_resumption_at(const struct pp_dotnet_resumptions *resumptions, uint32_t tid,
				 uint64_t time_ns)
{
	const struct resuming_thread *thread =
		g_hash_table_lookup(resumptions->threads, GUINT_TO_POINTER(tid));

	return thread && time_ns <= thread->known_until_ns
		       ? pp_run_timeline_at(thread->timeline, time_ns)
		       : PP_NONE;
}
