#include "analyze/runtimes/dotnet_jit.h"

#include "analyze/runtimes/dotnet_event.h"

enum { FLAG_JITTED = 8, TIER_SHIFT = 7, TIER_MASK = 7, TIER_OSR = 5 };

/* As the runtime spells them in its perf map. */
static const char *const tier_names[TIER_MASK + 1] = {
	"",
	"MinOptJitted",
	"Optimized",
	"QuickJitted",
	"OptimizedTier1",
	"OptimizedTier1OSR",
	"InstrumentedTier",
	"InstrumentedTierOptimized",
};

/* Class constructors and assembly resolvers run inside a compilation, and start their own. */
enum { MAX_NESTED = 64 };

struct started_compilation {
	const struct pp_nettrace_event *event;
	uint64_t method_id;
	uint32_t il_bytes;
};

struct clr_jit_reader {
	const struct pp_event_selection *selection;
	GArray *methods, *inlinings;
	GStringChunk *texts;
	GHashTable *modules;
	GHashTable *started; /* by thread: an array of struct started_compilation */
	GHashTable *players; /* the ids of the threads that play a multicore JIT profile */
};

static const char *intern_and_free(GStringChunk *texts, char *text)
{
	const char *kept = g_string_chunk_insert_const(texts, text);

	g_free(text);
	return kept;
}

/* A type, a name and a signature, such as "instance void  (int32)". */
static void read_names(struct pp_cursor *cursor, GStringChunk *texts,
		       struct pp_dotnet_method *method)
{
	method->type = intern_and_free(texts, pp_nettrace_text(cursor));
	method->name = intern_and_free(texts, pp_nettrace_text(cursor));
	char *signature = pp_nettrace_text(cursor);
	char *parameters = signature + strcspn(signature, "(");

	method->parameters = g_string_chunk_insert_const(texts, parameters);
	*parameters = '\0';
	method->result = intern_and_free(texts, g_strchomp(signature));
}

static const char *full_name(GStringChunk *texts, const struct pp_dotnet_method *method)
{
	return intern_and_free(
		texts, g_strconcat(method->type, ".", method->name, method->parameters, NULL));
}

static const char *read_full_name(struct pp_cursor *cursor, GStringChunk *texts)
{
	struct pp_dotnet_method method;

	read_names(cursor, texts, &method);
	return full_name(texts, &method);
}

bool pp_dotnet_read_method(const struct pp_nettrace_event *event, GStringChunk *texts,
			   struct pp_dotnet_method *method)
{
	struct pp_cursor cursor = pp_nettrace_payload(event);

	method->id = pp_cursor_u64(&cursor);
	method->module_id = pp_cursor_u64(&cursor);
	method->start_avma = pp_cursor_u64(&cursor);
	method->size = pp_cursor_u32(&cursor);
	pp_cursor_u32(&cursor); // its token
	uint32_t flags = pp_cursor_u32(&cursor);
	unsigned tier = flags >> TIER_SHIFT & TIER_MASK;

	read_names(&cursor, texts, method);
	if (cursor.failed)
		return false;
	pp_cursor_u16(&cursor); // the instance
	// A method's later tiers, which have a ReJIT id, are compiled in the background. The
	// exception is on-stack replacement, for which the thread in the loop waits.
	method->is_background = pp_cursor_u64(&cursor) != 0 && tier != TIER_OSR;
	method->is_jitted = flags & FLAG_JITTED;
	method->tier = method->is_jitted ? tier_names[tier] : "PreJIT";
	return true;
}

static bool describes_module(const struct pp_nettrace_event *event)
{
	int64_t id = pp_dotnet_event_id(event, PP_CLR_PROVIDER);
	int64_t rundown_id = pp_dotnet_event_id(event, PP_CLR_RUNDOWN_PROVIDER);

	return id == PP_CLR_MODULE_LOAD || id == PP_CLR_MODULE_UNLOAD ||
	       rundown_id == PP_CLR_RUNDOWN_MODULE_AT_START ||
	       rundown_id == PP_CLR_RUNDOWN_MODULE_AT_END;
}

GHashTable *pp_dotnet_modules(const struct pp_nettrace *trace, GStringChunk *texts)
{
	GHashTable *modules = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < trace->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(trace, i);
		struct pp_cursor cursor = pp_nettrace_payload(event);

		if (!describes_module(event))
			continue;
		uint64_t id = pp_cursor_u64(&cursor);

		pp_cursor_take(&cursor, 16); // its assembly and flags
		g_autofree char *path = g_strdelimit(pp_nettrace_text(&cursor), "\\", '/');
		char *name = g_path_get_basename(path);

		if (g_str_has_suffix(name, ".dll") || g_str_has_suffix(name, ".exe"))
			*strrchr(name, '.') = '\0';
		const char *kept = intern_and_free(texts, name);

		if (*path)
			g_hash_table_insert(modules, GSIZE_TO_POINTER(id), (void *)kept);
	}
	return modules;
}

static GArray *started_on(struct clr_jit_reader *reader, uint32_t tid)
{
	GArray *started = g_hash_table_lookup(reader->started, GUINT_TO_POINTER(tid));

	if (!started) {
		started = g_array_new(false, false, sizeof(struct started_compilation));
		g_hash_table_insert(reader->started, GUINT_TO_POINTER(tid), started);
	}
	return started;
}

static struct pp_compilation compilation_at(const struct clr_jit_reader *reader,
					    const struct pp_nettrace_event *event,
					    uint64_t module_id)
{
	const char *module = g_hash_table_lookup(reader->modules, GSIZE_TO_POINTER(module_id));

	return (struct pp_compilation){
		.process = reader->selection->process,
		.tid = event->tid,
		.module = module ? module : "",
		.start_ns = pp_image_time_of_day(reader->selection->image, event->time_ns),
		.compile_ns = PP_UNKNOWN,
		.il_bytes = PP_UNKNOWN,
		.native_bytes = PP_UNKNOWN,
	};
}

/*
 * Take `count` entries off `started` that will get no load event, since they failed or the trace
 * ended. They are listed as methods, but have no time or size.
 */
static void add_unfinished(struct clr_jit_reader *reader, GArray *started, size_t from,
			   size_t count)
{
	for (size_t i = from; i < from + count; i++) {
		const struct pp_nettrace_event *event =
			g_array_index(started, struct started_compilation, i).event;
		struct pp_cursor cursor = pp_nettrace_payload(event);

		pp_cursor_u64(&cursor); // the method
		struct pp_compilation method =
			compilation_at(reader, event, pp_cursor_u64(&cursor));

		pp_cursor_take(&cursor, 8); // its token and size
		method.name = read_full_name(&cursor, reader->texts);
		method.tier = "unfinished";
		g_array_append_val(reader->methods, method);
	}
	g_array_remove_range(started, from, count);
}

static void begin_compilation(struct clr_jit_reader *reader, const struct pp_nettrace_event *event)
{
	struct pp_cursor cursor = pp_nettrace_payload(event);
	struct started_compilation begun = { .method_id = pp_cursor_u64(&cursor), .event = event };
	GArray *started = started_on(reader, event->tid);

	pp_cursor_take(&cursor, 12); // its module and token
	begun.il_bytes = pp_cursor_u32(&cursor);
	if (started->len == MAX_NESTED)
		add_unfinished(reader, started, 0, 1);
	if (!cursor.failed)
		g_array_append_val(started, begun);
}

static void end_compilation(struct clr_jit_reader *reader, const struct pp_nettrace_event *event)
{
	GArray *started = started_on(reader, event->tid);
	struct pp_dotnet_method method;

	if (!pp_dotnet_read_method(event, reader->texts, &method) || !method.is_jitted)
		return;
	struct pp_compilation done = compilation_at(reader, event, method.module_id);

	done.name = full_name(reader->texts, &method);
	done.tier = method.tier;
	done.compiled_in = method.is_background ? PP_COMPILED_BACKGROUND : PP_COMPILED_FOREGROUND;
	if (g_hash_table_contains(reader->players, GUINT_TO_POINTER(event->tid)))
		done.compiled_in = PP_COMPILED_MULTICORE;
	done.native_bytes = method.size;
	for (size_t i = started->len; i-- > 0;) {
		const struct started_compilation *begun =
			&g_array_index(started, struct started_compilation, i);

		if (begun->method_id != method.id)
			continue;
		done.compile_ns = event->time_ns - begun->event->time_ns;
		done.start_ns -= done.compile_ns;
		done.il_bytes = begun->il_bytes;
		g_array_remove_index(started, i);
		break;
	}
	g_array_append_val(reader->methods, done);
}

static void add_inlining(struct clr_jit_reader *reader, const struct pp_nettrace_event *event)
{
	const struct pp_event_selection *selection = reader->selection;
	GStringChunk *texts = reader->texts;
	struct pp_cursor cursor = pp_nettrace_payload(event);
	struct pp_inlining inlining = {
		.process = selection->process,
		.failed = event->type->id != PP_CLR_INLINING_SUCCEEDED,
		.reason = "",
	};

	if (!pp_event_selection_has_time(selection,
					 pp_image_time_of_day(selection->image, event->time_ns)))
		return;
	inlining.method = read_full_name(&cursor, texts);
	inlining.caller = read_full_name(&cursor, texts);
	inlining.callee = read_full_name(&cursor, texts);
	if (inlining.failed) {
		pp_cursor_u32(&cursor); // whether it would fail anywhere
		inlining.reason = event->type->id == PP_CLR_INLINING_FAILED
					  ? intern_and_free(texts, pp_nettrace_text(&cursor))
					  : pp_blob_text(texts, pp_cursor_string(&cursor));
	}
	if (!cursor.failed)
		g_array_append_val(reader->inlinings, inlining);
}

/* The thread that compiles ahead says so when it starts, and when it waits for a module. */
static void note_player(struct clr_jit_reader *reader, const struct pp_nettrace_event *event)
{
	struct pp_cursor cursor = pp_nettrace_payload(event);

	pp_cursor_u16(&cursor); // the instance
	g_autofree char *action = pp_nettrace_text(&cursor);

	if (g_str_equal(action, "JITTHREAD") || g_str_equal(action, "GROUPWAIT"))
		g_hash_table_add(reader->players, GUINT_TO_POINTER(event->tid));
}

void pp_dotnet_add_jit(const struct pp_event_selection *selection, GArray *methods,
		       GArray *inlinings, GStringChunk *texts)
{
	g_autoptr(GHashTable) modules = pp_dotnet_modules(selection->trace, texts);
	g_autoptr(GHashTable) started =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GHashTable) players = g_hash_table_new(NULL, NULL);
	struct clr_jit_reader reader = { selection, methods, inlinings, texts,
					 modules,   started, players };

	for (size_t i = 0; i < selection->trace->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(selection->trace, i);

		if (!pp_event_selection_has_thread(selection, event->tid))
			continue;
		if (pp_dotnet_event_id(event, PP_CLR_PRIVATE_PROVIDER) ==
		    PP_CLR_PRIVATE_MULTICORE_JIT)
			note_player(&reader, event);
		switch (pp_dotnet_event_id(event, PP_CLR_PROVIDER)) {
		case PP_CLR_JITTING_STARTED:
			begin_compilation(&reader, event);
			break;
		case PP_CLR_METHOD_LOAD:
			end_compilation(&reader, event);
			break;
		case PP_CLR_INLINING_SUCCEEDED:
		case PP_CLR_INLINING_FAILED:
		case PP_CLR_INLINING_FAILED_UTF8:
			add_inlining(&reader, event);
			break;
		default:
			break;
		}
	}
	g_autoptr(GList) threads = g_hash_table_get_values(started);

	for (const GList *each = threads; each; each = each->next)
		add_unfinished(&reader, each->data, 0, ((GArray *)each->data)->len);
}
