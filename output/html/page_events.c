#include "output/html/page_events.h"

#include "analyze/stats/gc_stats.h"
#include "analyze/stats/jit_stats.h"
#include "output/views/event_tables.h"

static json_t *event_json(const struct pp_profile *profile, uint32_t process, uint64_t start_ns,
			  int64_t duration_ns)
{
	json_t *event = json_object();

	pp_json_set_count(event, "process", process);
	pp_json_set_count(event, "start_ns", pp_page_time(profile, start_ns));
	pp_json_set_known(event, "duration_ns", duration_ns);
	return event;
}

static json_t *collection_json(const struct pp_profile *profile, const struct pp_collection *gc)
{
	json_t *event = event_json(profile, gc->process, gc->start_ns, gc->duration_ns);

	pp_json_set_known(event, "number", gc->number);
	pp_json_set_known(event, "generation", gc->generation);
	pp_json_set_text(event, "type", pp_collection_type_name(gc->type));
	pp_json_set_text(event, "reason", gc->reason);
	if (gc->is_estimated)
		json_object_set_new(event, "is_estimated", json_true());
	pp_json_set_known(event, "pause_ns", gc->pause_ns);
	pp_json_set_known(event, "suspend_ns", gc->suspend_ns);
	pp_json_set_known(event, "heap_after_bytes", gc->heap_after_bytes);
	pp_json_set_known(event, "promoted_bytes", gc->promoted_bytes);
	return event;
}

static json_t *pause_json(const struct pp_profile *profile, const struct pp_gc_pause *pause)
{
	return event_json(profile, pause->process, pause->start_ns,
			  pause->end_ns - pause->start_ns);
}

static json_t *compilation_json(const struct pp_profile *profile, const struct pp_compilation *jit)
{
	json_t *event = event_json(profile, jit->process, jit->start_ns, jit->compile_ns);

	pp_json_set_count(event, "tid", jit->tid);
	pp_json_set_text(event, "name", jit->name);
	pp_json_set_text(event, "tier", jit->tier);
	pp_json_set_known(event, "il_bytes", jit->il_bytes);
	pp_json_set_known(event, "native_bytes", jit->native_bytes);
	return event;
}

/* There can be some for each sample, so they go in columns. */
static void add_untimed(struct pp_page *page, const struct pp_profile *profile, const GArray *log)
{
	struct pp_page_column *processes = pp_page_add_column(page, "untimed_process");
	struct pp_page_column *generations = pp_page_add_column(page, "untimed_generation");
	struct pp_page_column *times = pp_page_add_column(page, "untimed_at_ns");
	struct pp_page_column *counts = pp_page_add_column(page, "untimed_count");

	for (size_t i = 0; i < log->len; i++) {
		const struct pp_untimed_collections *untimed =
			&g_array_index(log, struct pp_untimed_collections, i);

		pp_page_put(processes, untimed->process);
		pp_page_put(generations, untimed->generation);
		pp_page_put(times, pp_page_time(profile, untimed->time_ns));
		pp_page_put(counts, untimed->count);
	}
}

void pp_page_add_events(struct pp_page *page, const struct pp_profile *profile)
{
	g_autoptr(pp_gc_stats) gc = pp_gc_stats_create(profile);
	g_autoptr(pp_jit_stats) jit = pp_jit_stats_create(profile, NULL, NULL);
	const struct pp_collection *collection = (const void *)gc->collections->data;
	const struct pp_gc_pause *pause = (const void *)gc->pauses->data;
	const struct pp_compilation *method = (const void *)jit->methods->data;
	const struct pp_observed_time *span = (const void *)gc->observed->data;
	json_t *observed = json_array();
	json_t *collections = json_array(), *pauses = json_array(), *compilations = json_array();

	for (size_t i = 0; i < gc->collections->len; i++)
		json_array_append_new(collections, collection_json(profile, &collection[i]));
	for (size_t i = 0; i < gc->pauses->len; i++)
		json_array_append_new(pauses, pause_json(profile, &pause[i]));
	for (size_t i = 0; i < jit->methods->len; i++)
		json_array_append_new(compilations, compilation_json(profile, &method[i]));
	for (size_t i = 0; i < gc->observed->len; i++)
		json_array_append_new(observed,
				      event_json(profile, span[i].process, span[i].start_ns,
						 span[i].end_ns - span[i].start_ns));
	pp_page_set(page, "observed", observed);
	pp_page_set(page, "collections", collections);
	pp_page_set(page, "pauses", pauses);
	pp_page_set(page, "compilations", compilations);
	add_untimed(page, profile, gc->tallies.untimed_log);
	if (gc->untimed > 0)
		pp_page_add_figure(page, "collections that no sample landed in",
				   pp_format_count(gc->untimed).text);
	if (gc->lost_events > 0)
		pp_page_add_figure(page, "runtime events lost",
				   pp_format_count(gc->lost_events).text);
}
