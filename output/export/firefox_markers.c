#include "output/export/firefox_markers.h"

enum { PHASE_INSTANT, PHASE_INTERVAL };

static const struct marker_type {
	const char *name, *label, *place;
	enum pp_firefox_category category;
	const char *fields[8][3]; /* key, label and format */
} types[] = {
	[PP_MARKER_COLLECTION] = { "GC",
				   "{marker.data.kind} {marker.data.reason}",
				   "timeline-overview",
				   PP_FIREFOX_GC,
				   { { "number", "Number", "integer" },
				     { "generation", "Generation", "integer" },
				     { "kind", "Type", "string" },
				     { "reason", "Reason", "string" },
				     { "pause", "Pause", "duration" },
				     { "heapAfter", "Heap after", "bytes" },
				     { "promoted", "Promoted", "bytes" },
				     { "times", "Times", "string" } } },
	[PP_MARKER_PAUSE] = { "GC pause",
			      "",
			      "timeline-overview",
			      PP_FIREFOX_GC,
			      { { "suspend", "Stopping the threads", "duration" } } },
	[PP_MARKER_COMPILATION] = { "Compilation",
				    "{marker.data.method}",
				    NULL,
				    PP_FIREFOX_JIT,
				    { { "method", "Method", "string" },
				      { "tier", "Tier", "string" },
				      { "bytecode", "Bytecode", "bytes" },
				      { "code", "Machine code", "bytes" } } },
};

static int compare_starts(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_firefox_marker *)one)->start_ns,
			  ((const struct pp_firefox_marker *)other)->start_ns);
}

GArray *pp_firefox_markers(const struct pp_gc_stats *gc, const struct pp_jit_stats *jit)
{
	GArray *markers = g_array_new(false, false, sizeof(struct pp_firefox_marker));

	for (size_t i = 0; i < gc->collections->len; i++) {
		const struct pp_collection *event =
			&g_array_index(gc->collections, struct pp_collection, i);
		struct pp_firefox_marker marker = { PP_MARKER_COLLECTION, event->process,
						    event->tid,		  event->start_ns,
						    event->duration_ns,	  event };

		g_array_append_val(markers, marker);
	}
	for (size_t i = 0; i < gc->pauses->len; i++) {
		const struct pp_gc_pause *event = &g_array_index(gc->pauses, struct pp_gc_pause, i);
		struct pp_firefox_marker marker = { PP_MARKER_PAUSE,
						    event->process,
						    0,
						    event->start_ns,
						    event->end_ns - event->start_ns,
						    event };

		g_array_append_val(markers, marker);
	}
	for (size_t i = 0; i < jit->methods->len; i++) {
		const struct pp_compilation *event =
			&g_array_index(jit->methods, struct pp_compilation, i);
		struct pp_firefox_marker marker = {
			PP_MARKER_COMPILATION, event->process,	  event->tid,
			event->start_ns,       event->compile_ns, event
		};

		g_array_append_val(markers, marker);
	}
	g_array_sort(markers, compare_starts);
	return markers;
}

json_t *pp_firefox_marker_schema(void)
{
	json_t *schema = json_array();

	for (const struct marker_type *type = types; type < types + G_N_ELEMENTS(types); type++) {
		json_t *fields = json_array();

		for (size_t i = 0; i < G_N_ELEMENTS(type->fields) && type->fields[i][0]; i++)
			json_array_append_new(fields,
					      json_pack("{ss ss ss sb}", "key", type->fields[i][0],
							"label", type->fields[i][1], "format",
							type->fields[i][2], "searchable", true));
		json_array_append_new(schema,
				      json_pack("{ss ss ss s[sss*] so}", "name", type->name,
						"chartLabel", type->label, "tableLabel",
						type->label, "display", "marker-chart",
						"marker-table", type->place, "fields", fields));
	}
	return schema;
}

static void set_count(json_t *data, const char *key, int64_t count)
{
	if (count >= 0)
		pp_json_set_count(data, key, count);
}

static void set_duration(json_t *data, const char *key, int64_t ns)
{
	if (ns >= 0)
		json_object_set_new(data, key, json_real((double)ns / 1e6));
}

static json_t *marker_data(const struct pp_firefox_marker *marker)
{
	json_t *data = json_pack("{ss}", "type", types[marker->kind].name);

	if (marker->kind == PP_MARKER_COLLECTION) {
		const struct pp_collection *collection = marker->event;

		set_count(data, "number", collection->number);
		set_count(data, "generation", collection->generation);
		pp_json_set_text(data, "kind", pp_collection_type_name(collection->type));
		pp_json_set_text(data, "reason", collection->reason);
		set_duration(data, "pause", collection->pause_ns);
		set_count(data, "heapAfter", collection->heap_after_bytes);
		set_count(data, "promoted", collection->promoted_bytes);
		if (collection->is_estimated)
			pp_json_set_text(data, "times", "estimated from samples");
	} else if (marker->kind == PP_MARKER_PAUSE) {
		set_duration(data, "suspend",
			     ((const struct pp_gc_pause *)marker->event)->suspend_ns);
	} else {
		const struct pp_compilation *compilation = marker->event;

		pp_json_set_text(data, "method", compilation->name);
		pp_json_set_text(data, "tier", compilation->tier);
		set_count(data, "bytecode", compilation->il_bytes);
		set_count(data, "code", compilation->native_bytes);
	}
	return data;
}

enum marker_column { NAME, START, END, PHASE, CATEGORY, DATA, MARKER_COLUMNS };

/* Perfetto drops all of a thread's markers for one time that is null, so an instant has an end. */
static json_t *marker_cell(const struct pp_profile *profile, const struct pp_firefox_marker *marker,
			   enum marker_column column, struct pp_firefox_tables *tables)
{
	switch (column) {
	case NAME:
		return json_integer(pp_firefox_add_string(tables, types[marker->kind].name));
	case START:
		return json_real(pp_firefox_time(profile, marker->start_ns));
	case END:
		return json_real(
			pp_firefox_time(profile, marker->start_ns + MAX(marker->duration_ns, 0)));
	case PHASE:
		return json_integer(marker->duration_ns < 0 ? PHASE_INSTANT : PHASE_INTERVAL);
	case CATEGORY:
		return json_integer(types[marker->kind].category);
	default:
		return marker_data(marker);
	}
}

void pp_firefox_write_markers(const struct pp_profile *profile, const GPtrArray *markers,
			      struct pp_firefox_tables *tables, FILE *out)
{
	static const char *const names[] = { "name",  "startTime", "endTime",
					     "phase", "category",  "data" };

	fprintf(out, ",\n\"markers\":{\"length\":%u", markers->len);
	for (enum marker_column column = NAME; column < MARKER_COLUMNS; column++) {
		fprintf(out, ",\"%s\":[", names[column]);
		for (size_t i = 0; i < markers->len; i++) {
			fputs(i ? "," : "", out);
			pp_json_write(marker_cell(profile, markers->pdata[i], column, tables), out);
		}
		fputc(']', out);
	}
	fputc('}', out);
}
