#include "analyze/runtimes/dotnet_gc.h"

#include "analyze/runtimes/dotnet_event.h"

enum { SUSPEND_FOR_GC = 1, SUSPEND_TO_PREPARE_GC = 6 };
enum { JOIN_BEGINS = 0, JOIN_TYPE_WAIT = 1 };
enum { NO_COLLECTION = -1 };

/* The spellings are those of .NET's own tools. */
static const char *const reasons[] = {
	"AllocSmall",	     "Induced",
	"LowMemory",	     "Empty",
	"AllocLarge",	     "OutOfSpaceSOH",
	"OutOfSpaceLOH",     "InducedNotForced",
	"Internal",	     "InducedLowMemory",
	"InducedCompacting", "LowMemoryHost",
	"PMFullGC",	     "LowMemoryHostBlocking",
	"BgcTuningSOH",	     "BgcTuningLOH",
	"BgcStepping",	     "InducedAggressive",
};
static const char *const root_kinds[] = {
	"stacks",	    "finalizer queue",	"handles",	     "older generations",
	"sized references", "mark overflow",	"dependent handles", "newly finalizable objects",
	"stolen work",	    "background roots",
};
static const char *const wait_reasons[] = {
	"low memory",
	"no room for young objects",
	"small object",
	"large object",
	"large object, low memory",
	"no room for a large object",
	"no room for a small object until the collection ends",
	"no room for a large object until the collection ends",
	"foreground collection",
	"new large-object segment",
	"large object during the sweep",
	"too many large objects during the collection",
};

/* When the thread began each thing that it has not yet ended, or 0. */
struct clr_gc_thread {
	uint64_t suspending_ns, suspended_ns;
	uint64_t joining_ns, waiting_ns, marked_ns;
};

struct clr_gc_reader {
	const struct pp_event_selection *selection;
	struct pp_gc_tallies *tallies;
	GArray *collections, *pauses;
	GHashTable *threads;	  /* by id */
	GHashTable *type_names;	  /* by id */
	int blocking, background; /* the collections under way */
	int ended;		  /* the one whose heap statistics come next */
	int64_t allocated_bytes;  /* since the last of those */

	/* Of the event being read. */
	struct pp_cursor payload;
	uint64_t now_ns;
	uint32_t tid;
	bool is_in_range, is_chosen;
};

static const char *name_in(struct clr_gc_reader *reader, const char *const *names, size_t count,
			   uint32_t value)
{
	g_autofree char *number = value < count ? NULL : g_strdup_printf("%u", value);

	return number ? g_string_chunk_insert_const(reader->tallies->texts, number) : names[value];
}

static struct clr_gc_thread *this_thread(struct clr_gc_reader *reader)
{
	struct clr_gc_thread *thread =
		g_hash_table_lookup(reader->threads, GUINT_TO_POINTER(reader->tid));

	if (!thread) {
		thread = g_new0(struct clr_gc_thread, 1);
		g_hash_table_insert(reader->threads, GUINT_TO_POINTER(reader->tid), thread);
	}
	return thread;
}

static struct pp_collection *collection_at(const struct clr_gc_reader *reader, int index)
{
	return index < 0 ? NULL : &g_array_index(reader->collections, struct pp_collection, index);
}

static int64_t read_bytes(struct clr_gc_reader *reader)
{
	return pp_cursor_u64(&reader->payload) & INT64_MAX;
}

static uint64_t read_pointer(struct clr_gc_reader *reader)
{
	return pp_cursor_uint(&reader->payload, reader->selection->trace->pointer_size);
}

/* The runtime also suspends its threads for its sampler and its debugger. Those are no pauses. */
static void begin_suspension(struct clr_gc_reader *reader)
{
	uint32_t reason = pp_cursor_u32(&reader->payload);
	struct clr_gc_thread *thread = this_thread(reader);
	bool is_pause = reason == SUSPEND_FOR_GC || reason == SUSPEND_TO_PREPARE_GC;

	thread->suspending_ns = is_pause ? reader->now_ns : 0;
	thread->suspended_ns = 0;
}

static void end_restart(struct clr_gc_reader *reader)
{
	struct clr_gc_thread *thread = this_thread(reader);
	struct pp_gc_pause pause = {
		.process = reader->selection->process,
		.tid = reader->tid,
		.start_ns = thread->suspending_ns,
		.end_ns = reader->now_ns,
		.suspend_ns = thread->suspended_ns
				      ? (int64_t)(thread->suspended_ns - thread->suspending_ns)
				      : PP_UNKNOWN,
	};

	if (thread->suspending_ns != 0)
		g_array_append_val(reader->pauses, pause);
	thread->suspending_ns = 0;
}

static void begin_collection(struct clr_gc_reader *reader)
{
	struct pp_collection new =
		pp_collection_unknown(reader->selection->process, reader->now_ns);
	const struct pp_collection *last = collection_at(reader, (int)reader->collections->len - 1);

	new.tid = reader->tid;
	new.number = pp_cursor_u32(&reader->payload);
	new.generation = pp_cursor_u32(&reader->payload);
	new.reason =
		name_in(reader, reasons, G_N_ELEMENTS(reasons), pp_cursor_u32(&reader->payload));
	new.type = pp_cursor_u32(&reader->payload);
	if (reader->payload.failed || new.type > PP_COLLECTION_FOREGROUND ||
	    (last && last->number == new.number))
		return;
	if (new.type == PP_COLLECTION_BACKGROUND)
		reader->background = (int)reader->collections->len;
	else
		reader->blocking = (int)reader->collections->len;
	g_array_append_val(reader->collections, new);
}

static void end_collection(struct clr_gc_reader *reader)
{
	uint32_t number = pp_cursor_u32(&reader->payload);
	int *const under_way[] = { &reader->blocking, &reader->background };

	reader->ended = NO_COLLECTION;
	for (size_t i = 0; i < G_N_ELEMENTS(under_way); i++) {
		struct pp_collection *collection = collection_at(reader, *under_way[i]);

		if (!collection || collection->number != number)
			continue;
		collection->duration_ns = reader->now_ns - collection->start_ns;
		reader->ended = *under_way[i];
		*under_way[i] = NO_COLLECTION;
	}
}

static void add_generation(struct clr_gc_reader *reader, struct pp_collection *collection)
{
	pp_add_known(&collection->heap_after_bytes, read_bytes(reader));
	pp_add_known(&collection->promoted_bytes, read_bytes(reader));
}

static void add_heap_statistics(struct clr_gc_reader *reader)
{
	enum { FIRST_VERSION_SIZE = 92 };
	struct pp_collection *collection = collection_at(reader, reader->ended);

	if (collection && reader->payload.left >= FIRST_VERSION_SIZE) {
		for (int i = 0; i < 4; i++) // three generations and the large objects
			add_generation(reader, collection);
		pp_cursor_take(&reader->payload, 16); // finalization
		collection->pinned_objects = pp_cursor_u32(&reader->payload);
		pp_cursor_take(&reader->payload, 10); // sync blocks, handles, the instance
		add_generation(reader, collection);   // pinned objects, from .NET 5 on
		collection->allocated_bytes = reader->allocated_bytes;
	}
	reader->ended = NO_COLLECTION;
	reader->allocated_bytes = MIN(reader->allocated_bytes, 0);
}

/* GCAllocationTick comes about every 100 KB, and names the type of the object that crossed that. */
static void add_allocation(struct clr_gc_reader *reader)
{
	int64_t bytes = pp_cursor_u32(&reader->payload);

	pp_cursor_take(&reader->payload, 6); // which heap, the instance
	if (reader->payload.left > 0)
		bytes = read_bytes(reader);
	pp_add_known(&reader->allocated_bytes, bytes);
	if (!reader->is_chosen)
		return;
	read_pointer(reader);
	g_autofree char *type = pp_nettrace_text(&reader->payload);

	pp_tally_add(&reader->tallies->allocated, type, bytes, PP_UNKNOWN);
}

static void name_types(GHashTable *type_names, struct pp_cursor *payload)
{
	uint32_t count = pp_cursor_u32(payload);

	pp_cursor_u16(payload); // the instance
	for (; count > 0 && !payload->failed; count--) {
		uint64_t id = pp_cursor_u64(payload);

		pp_cursor_take(payload, 17); // its module, token and flags
		g_hash_table_insert(type_names, GSIZE_TO_POINTER(id), pp_nettrace_text(payload));
		pp_cursor_take(payload, pp_cursor_u32(payload) * UINT64_C(8)); // its parameters
	}
}

static void add_finalized(struct clr_gc_reader *reader)
{
	const char *type =
		g_hash_table_lookup(reader->type_names, GSIZE_TO_POINTER(read_pointer(reader)));

	if (reader->is_in_range)
		pp_tally_add(&reader->tallies->finalized, type ? type : "", PP_UNKNOWN, PP_UNKNOWN);
}

static void add_pinned(struct clr_gc_reader *reader)
{
	read_pointer(reader); // the handle
	read_pointer(reader); // the object
	int64_t bytes = read_bytes(reader);
	g_autofree char *type = pp_nettrace_text(&reader->payload);

	if (reader->is_in_range && !reader->payload.failed)
		pp_tally_add(&reader->tallies->pinned, type, bytes, PP_UNKNOWN);
}

/*
 * GCMarkWithType: a heap's GC thread has finished marking from one kind of root. The time taken is
 * that since its previous such event, or since the start of the collection.
 */
static void add_marking(struct clr_gc_reader *reader)
{
	struct pp_collection *collection = collection_at(reader, reader->blocking);
	struct clr_gc_thread *thread = this_thread(reader);
	uint32_t number = pp_cursor_u32(&reader->payload);

	pp_cursor_u16(&reader->payload); // the instance
	uint32_t kind = pp_cursor_u32(&reader->payload);
	int64_t bytes = read_bytes(reader);
	struct pp_gc_heap *heap = collection ? pp_gc_heap_in(&collection->heaps, number) : NULL;

	if (!heap || reader->payload.failed)
		return;
	int64_t ns = reader->now_ns - MAX(thread->marked_ns, collection->start_ns);

	thread->marked_ns = reader->now_ns;
	pp_add_known(&heap->mark_ns, ns);
	pp_add_known(&heap->marked_bytes, bytes);
	if (reader->is_in_range)
		pp_tally_add(&reader->tallies->roots,
			     name_in(reader, root_kinds, G_N_ELEMENTS(root_kinds), kind), bytes,
			     ns);
}

/* GCJoin: the threads of a server collector wait for each other at a barrier. */
static void add_join(struct clr_gc_reader *reader)
{
	struct pp_collection *collection = collection_at(reader, reader->blocking);
	struct clr_gc_thread *thread = this_thread(reader);
	uint32_t number = pp_cursor_u32(&reader->payload);
	bool begins = pp_cursor_u32(&reader->payload) == JOIN_BEGINS;
	uint64_t since_ns = thread->joining_ns;

	if (pp_cursor_u32(&reader->payload) != JOIN_TYPE_WAIT)
		return;
	thread->joining_ns = begins ? reader->now_ns : 0;
	if (begins || since_ns == 0)
		return;
	if (!collection || since_ns < collection->start_ns)
		collection = collection_at(reader, reader->background);
	if (!collection || since_ns < collection->start_ns)
		return;
	struct pp_gc_heap *heap = pp_gc_heap_in(&collection->heaps, number);

	if (heap)
		pp_add_known(&heap->join_ns, reader->now_ns - since_ns);
	// Time spent waiting is no part of the marking that is reported next.
	thread->marked_ns =
		MAX(thread->marked_ns, collection->start_ns) + reader->now_ns - since_ns;
	thread->marked_ns = MIN(thread->marked_ns, reader->now_ns);
}

static void end_wait(struct clr_gc_reader *reader)
{
	struct clr_gc_thread *thread = this_thread(reader);
	const char *reason = name_in(reader, wait_reasons, G_N_ELEMENTS(wait_reasons),
				     pp_cursor_u32(&reader->payload));

	if (thread->waiting_ns != 0 && reader->is_chosen)
		pp_tally_add(&reader->tallies->waits, reason, PP_UNKNOWN,
			     reader->now_ns - thread->waiting_ns);
	thread->waiting_ns = 0;
}

static void end_suspension(struct clr_gc_reader *reader)
{
	this_thread(reader)->suspended_ns = reader->now_ns;
}

static void begin_wait(struct clr_gc_reader *reader)
{
	this_thread(reader)->waiting_ns = reader->now_ns;
}

static const struct {
	const char *provider;
	uint32_t id;
	void (*read)(struct clr_gc_reader *reader);
} handlers[] = {
	{ PP_CLR_PROVIDER, PP_CLR_ALLOCATION_TICK, add_allocation },
	{ PP_CLR_PROVIDER, PP_CLR_SUSPEND_BEGIN, begin_suspension },
	{ PP_CLR_PROVIDER, PP_CLR_SUSPEND_END, end_suspension },
	{ PP_CLR_PROVIDER, PP_CLR_RESTART_END, end_restart },
	{ PP_CLR_PROVIDER, PP_CLR_GC_START, begin_collection },
	{ PP_CLR_PROVIDER, PP_CLR_GC_END, end_collection },
	{ PP_CLR_PROVIDER, PP_CLR_HEAP_STATS, add_heap_statistics },
	{ PP_CLR_PROVIDER, PP_CLR_FINALIZE_OBJECT, add_finalized },
	{ PP_CLR_PROVIDER, PP_CLR_PIN_OBJECT, add_pinned },
	{ PP_CLR_PROVIDER, PP_CLR_MARK, add_marking },
	{ PP_CLR_PROVIDER, PP_CLR_JOIN, add_join },
	{ PP_CLR_PRIVATE_PROVIDER, PP_CLR_PRIVATE_WAIT_BEGIN, begin_wait },
	{ PP_CLR_PRIVATE_PROVIDER, PP_CLR_PRIVATE_WAIT_END, end_wait },
};

static void read_event(struct clr_gc_reader *reader, const struct pp_nettrace_event *event)
{
	const struct pp_event_selection *selection = reader->selection;

	reader->payload = pp_nettrace_payload(event);
	reader->now_ns = pp_image_time_of_day(selection->image, event->time_ns);
	reader->tid = event->tid;
	reader->is_in_range = pp_event_selection_has_time(selection, reader->now_ns);
	reader->is_chosen =
		reader->is_in_range && pp_event_selection_has_thread(selection, event->tid);
	// The end of what the thread had begun may be among the lost events.
	if (event->lost_before > 0)
		*this_thread(reader) = (struct clr_gc_thread){ 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
		if (event->type->id == handlers[i].id &&
		    pp_dotnet_event_id(event, handlers[i].provider) >= 0)
			handlers[i].read(reader);
}

void pp_dotnet_add_gc(const struct pp_event_selection *selection, GArray *collections,
		      GArray *pauses, struct pp_gc_tallies *tallies)
{
	g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) type_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct clr_gc_reader reader = {
		.selection = selection,
		.tallies = tallies,
		.collections = collections,
		.pauses = pauses,
		.threads = threads,
		.type_names = type_names,
		.blocking = NO_COLLECTION,
		.background = NO_COLLECTION,
		.ended = NO_COLLECTION,
		.allocated_bytes = PP_UNKNOWN,
	};

	// A type is described just after the first event that refers to it.
	for (size_t i = 0; i < selection->trace->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(selection->trace, i);
		struct pp_cursor payload = pp_nettrace_payload(event);

		if (pp_dotnet_event_id(event, PP_CLR_PROVIDER) == PP_CLR_BULK_TYPE)
			name_types(type_names, &payload);
	}
	for (size_t i = 0; i < selection->trace->events->len; i++)
		read_event(&reader, pp_nettrace_event(selection->trace, i));
}
