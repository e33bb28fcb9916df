#include "analyze/stats/jit_stats.h"

#include "analyze/runtimes/dotnet_jit.h"

const char *pp_compiled_in_name(enum pp_compiled_in where)
{
	static const char *const names[] = { "", "foreground", "background", "multicore" };

	return names[where];
}

static void add_compilation(const struct pp_event_selection *selection,
			    const struct pp_record *record, struct pp_jit_stats *stats)
{
	int64_t compile_ns = pp_record_duration_ns(record, record->compilation.start_ns);
	uint64_t where = record->compilation.compiled_in;
	struct pp_compilation method = {
		.process = selection->process,
		.tid = record->compilation.tid,
		.name = pp_blob_text(stats->texts, record->compilation.name),
		.module = pp_blob_text(stats->texts, record->compilation.module),
		.tier = pp_blob_text(stats->texts, record->compilation.tier),
		.compiled_in = where <= PP_COMPILED_MULTICORE ? where : PP_COMPILED_UNKNOWN,
		.start_ns = pp_image_time_of_day(selection->image,
						 record->time_ns - MAX(compile_ns, 0)),
		.compile_ns = compile_ns,
		.il_bytes = pp_optional(record->compilation.il_bytes),
		.native_bytes = pp_optional(record->compilation.native_bytes),
	};

	if (pp_event_selection_has_thread(selection, method.tid))
		g_array_append_val(stats->methods, method);
}

static void add_inlining(const struct pp_event_selection *selection, const struct pp_record *record,
			 struct pp_jit_stats *stats)
{
	struct pp_inlining inlining = {
		.process = selection->process,
		.failed = record->inlining.has_failed,
		.method = pp_blob_text(stats->texts, record->inlining.method),
		.caller = pp_blob_text(stats->texts, record->inlining.caller),
		.callee = pp_blob_text(stats->texts, record->inlining.callee),
		.reason = pp_blob_text(stats->texts, record->inlining.reason),
	};
	uint64_t time_ns = pp_image_time_of_day(selection->image, record->time_ns);

	// The record names no thread.
	if (pp_event_selection_has_time(selection, time_ns) &&
	    pp_event_selection_has_thread(selection, 0))
		g_array_append_val(stats->inlinings, inlining);
}

/* Of the methods from `first` on, keep those that overlap the selected range. */
static void cut_to_range(const struct pp_event_selection *selection, GArray *all, size_t first)
{
	struct pp_compilation *methods = (void *)all->data;
	size_t kept = first;

	for (size_t i = first; i < all->len; i++) {
		struct pp_compilation method = methods[i];

		method.chosen_ns =
			pp_event_selection_part(selection, method.start_ns, method.compile_ns);
		if (pp_event_selection_overlaps(selection, method.start_ns, method.compile_ns))
			methods[kept++] = method;
	}
	g_array_set_size(all, kept);
}

static void add_image(const struct pp_event_selection *selection, void *data)
{
	struct pp_jit_stats *stats = data;
	size_t methods_before = stats->methods->len;
	struct pp_record record;

	pp_dotnet_add_jit(selection, stats->methods, stats->inlinings, stats->texts);
	for (size_t at = 0; pp_image_next_event(selection->image, &at, &record);) {
		if (record.type == PP_RECORD_COMPILATION)
			add_compilation(selection, &record, stats);
		else if (record.type == PP_RECORD_INLINING)
			add_inlining(selection, &record, stats);
	}
	if (selection->kinds & PP_EVENTS_INLINING)
		stats->inlined = stats->not_inlined = 0;
	stats->processes +=
		stats->methods->len > methods_before || (selection->kinds & PP_EVENTS_JIT);
	cut_to_range(selection, stats->methods, methods_before);
	stats->lost_events += selection->trace->lost_events;
}

static void keep_wanted(struct pp_jit_stats *stats, pp_name_test *is_wanted, const void *context)
{
	struct pp_compilation *methods = (void *)stats->methods->data;
	struct pp_inlining *inlinings = (void *)stats->inlinings->data;
	size_t kept = 0;

	for (size_t i = 0; i < stats->methods->len; i++)
		if (is_wanted(methods[i].name, context))
			methods[kept++] = methods[i];
	g_array_set_size(stats->methods, kept);
	kept = 0;
	for (size_t i = 0; i < stats->inlinings->len; i++)
		if (is_wanted(inlinings[i].method, context))
			inlinings[kept++] = inlinings[i];
	g_array_set_size(stats->inlinings, kept);
}

static void add_up(struct pp_jit_stats *stats)
{
	for (size_t i = 0; i < stats->methods->len; i++) {
		const struct pp_compilation *method =
			&g_array_index(stats->methods, struct pp_compilation, i);
		int64_t ns = method->chosen_ns;
		enum pp_compiled_in where = method->compiled_in;

		pp_add_known(&stats->compile_ns, ns);
		pp_add_known(&stats->il_bytes, method->il_bytes);
		pp_add_known(&stats->native_bytes, method->native_bytes);
		if (where != PP_COMPILED_UNKNOWN && ns != PP_UNKNOWN) {
			pp_add_known(&stats->foreground_ns,
				     where == PP_COMPILED_FOREGROUND ? ns : 0);
			pp_add_known(&stats->background_ns,
				     where == PP_COMPILED_BACKGROUND ? ns : 0);
			pp_add_known(&stats->multicore_ns, where == PP_COMPILED_MULTICORE ? ns : 0);
		}
		stats->multicore_methods += where == PP_COMPILED_MULTICORE;
		pp_tally_add(&stats->tiers, method->tier, method->native_bytes, ns);
		pp_tally_add(&stats->modules, method->module, method->native_bytes, ns);
	}
	for (size_t i = 0; i < stats->inlinings->len; i++) {
		const struct pp_inlining *inlining =
			&g_array_index(stats->inlinings, struct pp_inlining, i);

		pp_add_known(inlining->failed ? &stats->not_inlined : &stats->inlined, 1);
		if (inlining->failed)
			pp_tally_add(&stats->refusals, inlining->reason, PP_UNKNOWN, PP_UNKNOWN);
	}
	pp_tally_sort(&stats->tiers);
	pp_tally_sort(&stats->modules);
	pp_tally_sort(&stats->refusals);
}

static int compare_starts(const void *a, const void *b)
{
	const struct pp_compilation *first = a, *second = b;

	return PP_COMPARE(first->start_ns, second->start_ns);
}

struct pp_jit_stats *pp_jit_stats_create(const struct pp_profile *profile, pp_name_test *is_wanted,
					 const void *context)
{
	struct pp_jit_stats *stats = g_new0(struct pp_jit_stats, 1);

	stats->methods = g_array_new(false, false, sizeof(struct pp_compilation));
	stats->inlinings = g_array_new(false, false, sizeof(struct pp_inlining));
	stats->texts = g_string_chunk_new(1 << 16);
	stats->compile_ns = stats->foreground_ns = stats->background_ns = stats->multicore_ns =
		PP_UNKNOWN;
	stats->il_bytes = stats->native_bytes = stats->inlined = stats->not_inlined = PP_UNKNOWN;
	pp_tally_init(&stats->tiers);
	pp_tally_init(&stats->modules);
	pp_tally_init(&stats->refusals);

	pp_event_selections_visit(profile, add_image, stats);
	if (is_wanted)
		keep_wanted(stats, is_wanted, context);
	g_array_sort(stats->methods, compare_starts);
	add_up(stats);
	if (stats->processes > 0 && stats->methods->len == 0)
		stats->compile_ns = stats->il_bytes = stats->native_bytes = 0;
	return stats;
}

void pp_jit_stats_destroy(struct pp_jit_stats *stats)
{
	if (!stats)
		return;
	g_array_unref(stats->methods);
	g_array_unref(stats->inlinings);
	g_string_chunk_free(stats->texts);
	pp_tally_clear(&stats->tiers);
	pp_tally_clear(&stats->modules);
	pp_tally_clear(&stats->refusals);
	g_free(stats);
}
