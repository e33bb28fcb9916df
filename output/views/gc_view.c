#include "output/views/gc_view.h"

#include "output/views/event_tables.h"

static const struct {
	size_t offset;
	struct pp_tally_layout layout;
} tallies[] = {
	{ offsetof(struct pp_gc_stats, tallies.allocated),
	  { "Allocated types, sampled", "allocated_types", "type", "samples", "bytes", NULL } },
	{ offsetof(struct pp_gc_stats, tallies.finalized),
	  { "Finalized objects", "finalized_types", "type", "objects", NULL, NULL } },
	{ offsetof(struct pp_gc_stats, tallies.pinned),
	  { "Pinned objects, counted in each collection", "pinned_types", "type", "objects",
	    "bytes", NULL } },
	{ offsetof(struct pp_gc_stats, tallies.roots),
	  { "Marking, by kind of root", "roots", "root", NULL, "bytes", "mark" } },
	{ offsetof(struct pp_gc_stats, tallies.waits),
	  { "Allocations that waited for a background collection", "allocation_waits", "reason",
	    "count", NULL, "wait" } },
};

static const struct pp_tally *tally_of(const struct pp_gc_stats *stats, size_t index)
{
	return (const void *)((const char *)stats + tallies[index].offset);
}

static int64_t allocation_rate(const struct pp_gc_stats *stats)
{
	if (stats->allocated_bytes < 0 || stats->elapsed_ns == 0)
		return PP_UNKNOWN;
	return (int64_t)MIN((double)stats->allocated_bytes * 1e9 / (double)stats->elapsed_ns, 1e18);
}

static void print_summary(const struct pp_gc_stats *stats, const struct pp_terminal *terminal)
{
	const struct pp_gc_totals *all = &stats->all;

	pp_print_wrapped(terminal, "Collections  ", "%s in %s of %s",
			 pp_format_count(all->collections).text,
			 pp_format_duration(stats->elapsed_ns).text,
			 pp_plural(stats->processes, "process", "processes").text);
	pp_print_wrapped(
		terminal, "Paused       ", "%s, %s of the time",
		pp_known_duration(all->pause_ns).text,
		all->pause_ns < 0 ? "?" : pp_format_percent(all->pause_ns, stats->elapsed_ns).text);
	if (stats->is_estimated)
		pp_print_wrapped(terminal, "Pauses       ",
				 "longest %s. Times are estimated from samples, which landed in %s "
				 "of the collections; the others are only counted",
				 pp_known_duration(all->max_pause_ns).text,
				 pp_format_count(stats->collections->len).text);
	else if (stats->pauses->len > 0)
		pp_print_wrapped(terminal, "Pauses       ",
				 "%s: median %s, 90%% %s, 99%% %s, longest %s",
				 pp_format_count(stats->pauses->len).text,
				 pp_format_duration(stats->pause_p50_ns).text,
				 pp_format_duration(stats->pause_p90_ns).text,
				 pp_format_duration(stats->pause_p99_ns).text,
				 pp_format_duration(all->max_pause_ns).text);
	if (all->collections > 0) {
		pp_print_wrapped(terminal, "CPU time     ", "%s",
				 pp_known_duration(all->cpu_ns).text);
		pp_print_wrapped(terminal, "Largest heap ", "%s",
				 pp_known_size(stats->max_heap_bytes).text);
	}
	if (allocation_rate(stats) < 0)
		pp_print_wrapped(terminal, "Allocated    ", "?");
	else
		pp_print_wrapped(terminal, "Allocated    ", "%s, %s a second",
				 pp_format_size(stats->allocated_bytes).text,
				 pp_format_size(allocation_rate(stats)).text);
	pp_print_lost_events(stats->lost_events, terminal);
}

static struct pp_table *table_of_numbers(const char *const *titles)
{
	struct pp_table *table = pp_table_create();

	for (; *titles; titles++)
		pp_table_column(table, *titles, PP_COLUMN_NUMBER);
	return table;
}

static void print_generations(const struct pp_gc_stats *stats, const struct pp_terminal *terminal)
{
	g_autoptr(pp_table) table = table_of_numbers((const char *[]){
		"gen", "count", "pause", "longest", "duration", "CPU", "promoted", NULL });

	if (stats->generations->len == 0)
		return;
	for (size_t i = 0; i < stats->generations->len; i++) {
		const struct pp_gc_totals *totals =
			&g_array_index(stats->generations, struct pp_gc_totals, i);

		pp_table_cell(table, pp_format_count(totals->generation).text);
		pp_table_cell(table, pp_format_count(totals->collections).text);
		pp_table_cell(table, pp_known_duration(totals->pause_ns).text);
		pp_table_cell(table, pp_known_duration(totals->max_pause_ns).text);
		pp_table_cell(table, pp_known_duration(totals->duration_ns).text);
		pp_table_cell(table, pp_known_duration(totals->cpu_ns).text);
		pp_table_cell(table, pp_known_size(totals->promoted_bytes).text);
	}
	pp_print_heading(terminal, "By generation");
	pp_table_print(table, terminal);
}

static void add_collection_cells(struct pp_table *table, const struct pp_profile *profile,
				 const struct pp_collection *collection)
{
	pp_table_cell(table, pp_known_count(collection->number).text);
	pp_table_cell(table, pp_since_origin(profile, collection->start_ns).text);
	pp_table_cell(table, pp_known_count(collection->generation).text);
	pp_table_cell(table, pp_known_duration(collection->suspend_ns).text);
	pp_table_cell(table, pp_known_duration(collection->pause_ns).text);
	pp_table_cell(table, pp_known_duration(collection->duration_ns).text);
	pp_table_cell(table, pp_known_duration(collection->cpu_ns).text);
	pp_table_cell(table, pp_known_size(collection->heap_after_bytes).text);
	pp_table_cell(table, pp_known_size(collection->promoted_bytes).text);
	pp_table_cell(table, pp_known_size(collection->allocated_bytes).text);
	pp_table_cell(table, pp_collection_type_name(collection->type));
	pp_table_cell(table, pp_known_text(collection->reason));
}

static void print_collections(const struct pp_profile *profile, const struct pp_gc_stats *stats,
			      size_t rows, const struct pp_terminal *terminal)
{
	static const char *const titles[] = { "pid",	 "#",	     "start",	  "gen",
					      "suspend", "pause",    "duration",  "CPU",
					      "heap",	 "promoted", "allocated", NULL };
	bool has_pids = stats->processes > 1;
	g_autoptr(pp_table) table = table_of_numbers(titles + !has_pids);
	g_autoptr(GArray) shown =
		pp_largest_rows(stats->collections, offsetof(struct pp_collection, pause_ns), rows);

	if (shown->len == 0)
		return;
	pp_table_column(table, "kind", PP_COLUMN_WORD);
	pp_table_column(table, "reason", PP_COLUMN_WORD);
	pp_table_set_droppable(table, "promoted,CPU,allocated,suspend,duration,reason,pid");
	for (size_t i = 0; i < shown->len; i++) {
		const struct pp_collection *collection = &g_array_index(
			stats->collections, struct pp_collection, g_array_index(shown, size_t, i));

		if (has_pids)
			pp_table_cellf(table, "%u",
				       pp_profile_process(profile, collection->process)->pid);
		add_collection_cells(table, profile, collection);
	}
	pp_print_heading(terminal,
			 shown->len == stats->collections->len
				 ? "Collections"
				 : "Collections with the longest pauses (--all lists each)");
	pp_table_print(table, terminal);
}

static void print_heaps(const GArray *heaps, const struct pp_terminal *terminal)
{
	g_autoptr(pp_table) table =
		table_of_numbers((const char *[]){ "heap", "mark", "marked", "join", NULL });

	if (heaps->len == 0)
		return;
	for (size_t i = 0; i < heaps->len; i++) {
		const struct pp_gc_heap *heap = &g_array_index(heaps, struct pp_gc_heap, i);

		pp_table_cell(table, pp_format_count(heap->number).text);
		pp_table_cell(table, pp_known_duration(heap->mark_ns).text);
		pp_table_cell(table, pp_known_size(heap->marked_bytes).text);
		pp_table_cell(table, pp_known_duration(heap->join_ns).text);
	}
	pp_print_heading(terminal, "By heap");
	pp_table_print(table, terminal);
}

void pp_gc_print(const struct pp_profile *profile, const struct pp_gc_stats *stats, size_t rows,
		 const struct pp_terminal *terminal)
{
	print_summary(stats, terminal);
	print_generations(stats, terminal);
	print_collections(profile, stats, rows, terminal);
	pp_tally_print(tally_of(stats, 0), &tallies[0].layout, rows, terminal);
}

void pp_gc_print_details(const struct pp_gc_stats *stats, size_t rows,
			 const struct pp_terminal *terminal)
{
	for (size_t i = 1; i < G_N_ELEMENTS(tallies); i++) {
		pp_tally_print(tally_of(stats, i), &tallies[i].layout, rows, terminal);
		if (tally_of(stats, i)->rows->len == 0) {
			pp_print_heading(terminal, tallies[i].layout.heading);
			pp_print_wrapped(terminal, "", "None recorded.");
		}
	}
	print_heaps(stats->heaps, terminal);
	if (stats->lacks_details) {
		fputc('\n', terminal->out);
		pp_print_wrapped(terminal, "",
				 "For the types of finalized objects and for allocation waits, "
				 "record with PREPROF_GC_EVENTS=finalizers,waits.");
	}
}

static json_t *heaps_json(const GArray *heaps)
{
	json_t *all = json_array();

	for (size_t i = 0; i < heaps->len; i++) {
		const struct pp_gc_heap *heap = &g_array_index(heaps, struct pp_gc_heap, i);
		json_t *entry = json_object();

		pp_json_set_count(entry, "heap", heap->number);
		pp_json_set_known_ms(entry, "mark_ms", heap->mark_ns);
		pp_json_set_known(entry, "marked_bytes", heap->marked_bytes);
		pp_json_set_known_ms(entry, "join_ms", heap->join_ns);
		json_array_append_new(all, entry);
	}
	return all;
}

static json_t *collection_json(const struct pp_profile *profile,
			       const struct pp_collection *collection)
{
	json_t *entry = pp_json_event(profile, collection->process, collection->start_ns);

	pp_json_set_known(entry, "number", collection->number);
	pp_json_set_known(entry, "generation", collection->generation);
	pp_json_set_text(entry, "type", pp_collection_type_name(collection->type));
	pp_json_set_known_text(entry, "reason", collection->reason);
	pp_json_set_known_ms(entry, "pause_ms", collection->pause_ns);
	pp_json_set_known_ms(entry, "suspend_ms", collection->suspend_ns);
	pp_json_set_known_ms(entry, "duration_ms", collection->duration_ns);
	pp_json_set_known_ms(entry, "cpu_ms", collection->cpu_ns);
	pp_json_set_known(entry, "heap_after_bytes", collection->heap_after_bytes);
	pp_json_set_known(entry, "promoted_bytes", collection->promoted_bytes);
	pp_json_set_known(entry, "allocated_bytes", collection->allocated_bytes);
	pp_json_set_known(entry, "pinned_objects", collection->pinned_objects);
	if (collection->heaps)
		json_object_set_new(entry, "heaps", heaps_json(collection->heaps));
	return entry;
}

static json_t *with_totals(json_t *object, const struct pp_gc_totals *totals)
{
	pp_json_set_known(object, "collections", totals->collections);
	pp_json_set_known_ms(object, "pause_ms", totals->pause_ns);
	pp_json_set_known_ms(object, "max_pause_ms", totals->max_pause_ns);
	pp_json_set_known_ms(object, "duration_ms", totals->duration_ns);
	pp_json_set_known_ms(object, "cpu_ms", totals->cpu_ns);
	pp_json_set_known(object, "promoted_bytes", totals->promoted_bytes);
	return object;
}

static json_t *summary_json(const struct pp_gc_stats *stats)
{
	json_t *summary = with_totals(json_object(), &stats->all), *generations = json_array();
	bool has_share = stats->all.pause_ns >= 0 && stats->elapsed_ns > 0;

	pp_json_set_count(summary, "pauses", stats->pauses->len + stats->untimed);
	json_object_set_new(summary, "estimated", json_boolean(stats->is_estimated));
	pp_json_set_count(summary, "untimed_collections", stats->untimed);
	pp_json_set_known_ms(summary, "pause_p50_ms", stats->pause_p50_ns);
	pp_json_set_known_ms(summary, "pause_p90_ms", stats->pause_p90_ns);
	pp_json_set_known_ms(summary, "pause_p99_ms", stats->pause_p99_ns);
	json_object_set_new(summary, "paused_percent",
			    has_share ? json_real(100.0 * (double)stats->all.pause_ns /
						  (double)stats->elapsed_ns)
				      : json_null());
	pp_json_set_known_ms(summary, "elapsed_ms", (int64_t)stats->elapsed_ns);
	pp_json_set_known(summary, "max_heap_bytes", stats->max_heap_bytes);
	pp_json_set_known(summary, "allocated_bytes", stats->allocated_bytes);
	pp_json_set_known(summary, "allocated_bytes_per_second", allocation_rate(stats));
	pp_json_set_count(summary, "processes", stats->processes);
	pp_json_set_count(summary, "lost_events", stats->lost_events);
	for (size_t i = 0; i < stats->generations->len; i++) {
		const struct pp_gc_totals *totals =
			&g_array_index(stats->generations, struct pp_gc_totals, i);

		json_array_append_new(
			generations,
			with_totals(json_pack("{sI}", "generation", (json_int_t)totals->generation),
				    totals));
	}
	json_object_set_new(summary, "generations", generations);
	json_object_set_new(summary, "heaps", heaps_json(stats->heaps));
	for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
		pp_tally_set_json(summary, tally_of(stats, i), &tallies[i].layout);
	return summary;
}

json_t *pp_gc_json(const struct pp_profile *profile, const struct pp_gc_stats *stats)
{
	json_t *collections = json_array();

	for (size_t i = 0; i < stats->collections->len; i++)
		json_array_append_new(
			collections,
			collection_json(profile, &g_array_index(stats->collections,
								struct pp_collection, i)));
	return json_pack("{soso}", "summary", summary_json(stats), "collections", collections);
}
