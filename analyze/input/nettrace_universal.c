/* These events have no fixed ids, and so are known by name. Numbers are ULEB128. */
#include "analyze/input/nettrace_universal.h"

#include <string.h>

#define SYSTEM "Universal.System"

/* An image's addresses have no more bits than this. */
#define ADDRESS_MASK ((UINT64_C(1) << PP_FRAME_KIND_SHIFT) - 1)

struct pp_universal_symbols {
	GHashTable *by_mapping; /* by id: a GPtrArray of ProcessSymbol events */
	GPtrArray *of_kernel;
};

static bool is_event(const struct pp_nettrace_event *event, const char *provider, const char *name)
{
	return g_str_equal(event->type->name, name) && g_str_equal(event->type->provider, provider);
}

static char *take_text(struct pp_cursor *payload)
{
	struct pp_bytes text = pp_cursor_take(payload, pp_cursor_u16(payload));

	return g_strndup(text.size > 0 ? text.data : "", text.size);
}

struct pp_universal_symbols *pp_universal_symbols_read(const struct pp_nettrace *trace)
{
	struct pp_universal_symbols symbols = {
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		g_ptr_array_new(),
	};

	for (size_t i = 0; i < trace->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(trace, i);
		struct pp_cursor payload = pp_nettrace_payload(event);

		if (!is_event(event, SYSTEM, "ProcessSymbol"))
			continue;
		pp_cursor_uleb(&payload); // its id
		void *mapping = GSIZE_TO_POINTER(pp_cursor_uleb(&payload));
		GPtrArray *list = pp_cursor_uleb(&payload) > INT64_MAX
					  ? symbols.of_kernel
					  : g_hash_table_lookup(symbols.by_mapping, mapping);

		if (!list)
			g_hash_table_insert(symbols.by_mapping, mapping, list = g_ptr_array_new());
		g_ptr_array_add(list, (void *)event);
	}
	return g_memdup2(&symbols, sizeof(symbols));
}

void pp_universal_symbols_destroy(struct pp_universal_symbols *symbols)
{
	g_hash_table_unref(symbols->by_mapping);
	g_ptr_array_unref(symbols->of_kernel);
	g_free(symbols);
}

/* A method of .NET is spelled as in the runtime's perf map. */
static void add_symbols(const GPtrArray *events, struct pp_image *image)
{
	for (size_t i = 0; events && i < events->len; i++) {
		const struct pp_nettrace_event *event = events->pdata[i];
		struct pp_cursor payload = pp_nettrace_payload(event);

		pp_cursor_uleb(&payload); // its id
		pp_cursor_uleb(&payload); // its mapping
		uint64_t start_avma = pp_cursor_uleb(&payload), end_avma = pp_cursor_uleb(&payload);
		g_autofree char *name = take_text(&payload);
		bool is_method = strstr(name, "::") && g_str_has_suffix(name, "]");
		struct pp_record record = {
			.type = PP_RECORD_CODE_LOAD,
			.time_ns = event->time_ns,
			.code = { .avma = start_avma & ADDRESS_MASK,
				  .size = end_avma - start_avma,
				  .runtime = is_method ? PP_RUNTIME_CORECLR : PP_RUNTIME_OTHER,
				  .flags = PP_CODE_TIME_IS_LATE,
				  .name = pp_text_bytes(name) },
		};

		if (!payload.failed && start_avma < end_avma)
			pp_image_add_record(image, &record);
	}
}

void pp_universal_add_code(const struct pp_universal_symbols *symbols,
			   const struct pp_nettrace *process, struct pp_image *image)
{
	g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);

	add_symbols(symbols->of_kernel, image);
	for (size_t i = 0; i < process->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(process, i);
		struct pp_cursor payload = pp_nettrace_payload(event);
		void *id = GSIZE_TO_POINTER(pp_cursor_uleb(&payload));

		if (is_event(event, SYSTEM, "ProcessMapping") && g_hash_table_add(mappings, id))
			add_symbols(g_hash_table_lookup(symbols->by_mapping, id), image);
	}
}

char *pp_universal_process_name(const struct pp_nettrace *process)
{
	for (size_t i = 0; i < process->events->len; i++) {
		const struct pp_nettrace_event *event = pp_nettrace_event(process, i);
		struct pp_cursor payload = pp_nettrace_payload(event);

		if (is_event(event, SYSTEM, "ProcessCreate") ||
		    is_event(event, SYSTEM, "ExistingProcess")) {
			pp_cursor_uleb(&payload); // its id in its namespace
			return take_text(&payload);
		}
	}
	return NULL;
}

uint32_t pp_universal_cpu_periods(const struct pp_nettrace_event *event)
{
	struct pp_cursor payload = pp_nettrace_payload(event);

	return is_event(event, "Universal.Events", "cpu") ? pp_cursor_uleb(&payload) : 0;
}
