#include "analyze/runtimes/gc_cycles.h"

#include "analyze/runtimes/state_rules.h"

static uint64_t end_of(const struct pp_collection *cycle)
{
	return cycle->start_ns + cycle->duration_ns;
}

/*
 * Work belongs to the latest cycle that has not had its last pause. With none, it is the moving of
 * objects with which the cycle that paused last ends.
 */
static void add_concurrent_work(const struct pp_event_selection *selection,
				struct pp_collection *cycles, size_t count)
{
	const struct pp_image *image = selection->image;
	g_autofree uint8_t *roles = pp_thread_roles(image);
	struct pp_collection *last_to_end = NULL;
	size_t next = 0;

	for (size_t i = 0; i < count; i++)
		cycles[i].cpu_ns = cycles[i].chosen_cpu_ns = 0;
	for (size_t i = 0; i < image->samples->len; i++) {
		const struct pp_sample *sample =
			&g_array_index(image->samples, struct pp_sample, i);
		uint64_t time_ns = pp_image_time_of_day(image, sample->time_ns);

		for (; next < count && cycles[next].start_ns <= time_ns; next++)
			if (!last_to_end || end_of(&cycles[next]) > end_of(last_to_end))
				last_to_end = &cycles[next];
		if (!last_to_end || sample->activity != PP_RUNNING ||
		    roles[sample->thread] != PP_THREAD_COLLECTS_IN_BACKGROUND)
			continue;
		struct pp_collection *cycle =
			time_ns <= end_of(&cycles[next - 1]) ? &cycles[next - 1] : last_to_end;

		cycle->duration_ns = MAX(end_of(cycle), time_ns) - cycle->start_ns;
		pp_collection_add_cpu(cycle, sample->weight,
				      pp_event_selection_has_time(selection, time_ns));
	}
}

void pp_gc_cycles_add(const struct pp_event_selection *selection, const GArray *pauses,
		      GArray *collections)
{
	g_autoptr(GHashTable) by_number = g_hash_table_new(NULL, NULL);
	size_t first = collections->len;

	for (size_t i = 0; i < pauses->len; i++) {
		const struct pp_gc_pause *pause = &g_array_index(pauses, struct pp_gc_pause, i);
		void *number = GSIZE_TO_POINTER(pause->cycle);
		int64_t ns = pause->end_ns - pause->start_ns;

		if (!pause->cycle)
			continue;
		if (!g_hash_table_contains(by_number, number)) {
			struct pp_collection new =
				pp_collection_unknown(pause->process, pause->start_ns);

			new.type = PP_COLLECTION_BACKGROUND;
			new.number = pp_optional(pause->cycle);
			g_hash_table_insert(by_number, number, GSIZE_TO_POINTER(collections->len));
			g_array_append_val(collections, new);
		}
		struct pp_collection *cycle =
			&g_array_index(collections, struct pp_collection,
				       GPOINTER_TO_SIZE(g_hash_table_lookup(by_number, number)));

		cycle->duration_ns = pause->end_ns - cycle->start_ns;
		pp_add_known(&cycle->pause_ns, ns);
		pp_add_known(&cycle->chosen_pause_ns,
			     pp_event_selection_part(selection, pause->start_ns, ns));
	}
	if (collections->len > first && pp_image_has_cpu_samples(selection->image))
		add_concurrent_work(selection,
				    &g_array_index(collections, struct pp_collection, first),
				    collections->len - first);
}
