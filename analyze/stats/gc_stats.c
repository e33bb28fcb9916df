#include "analyze/stats/gc_stats.h"

#include "analyze/runtimes/gc_log.h"

static struct pp_gc_totals no_totals(int64_t generation)
{
	return (struct pp_gc_totals){ generation, 0,	      PP_UNKNOWN, PP_UNKNOWN,
				      PP_UNKNOWN, PP_UNKNOWN, PP_UNKNOWN };
}

static struct pp_gc_stats *new_stats(void)
{
	struct pp_gc_stats *stats = g_new0(struct pp_gc_stats, 1);

	stats->collections = pp_collections_create();
	stats->pauses = g_array_new(false, false, sizeof(struct pp_gc_pause));
	stats->observed = g_array_new(false, false, sizeof(struct pp_observed_time));
	stats->generations = g_array_new(false, false, sizeof(struct pp_gc_totals));
	stats->heaps = g_array_new(false, false, sizeof(struct pp_gc_heap));
	stats->all = no_totals(PP_UNKNOWN);
	stats->pause_p50_ns = stats->pause_p90_ns = stats->pause_p99_ns = PP_UNKNOWN;
	stats->max_heap_bytes = stats->allocated_bytes = PP_UNKNOWN;
	pp_gc_tallies_init(&stats->tallies);
	return stats;
}

void pp_gc_stats_destroy(struct pp_gc_stats *stats)
{
	if (!stats)
		return;
	g_array_unref(stats->collections);
	g_array_unref(stats->pauses);
	g_array_unref(stats->observed);
	g_array_unref(stats->generations);
	g_array_unref(stats->heaps);
	pp_gc_tallies_clear(&stats->tallies);
	g_free(stats);
}

/* Add the chosen time in which the image was recorded and not paused. */
static void add_observed(struct pp_gc_stats *stats, const struct pp_event_selection *selection)
{
	const struct pp_image *image = selection->image;
	uint64_t since_ns = image->first_ns;
	struct pp_record record;
	bool is_paused = false, has_more = true;

	for (size_t at = 0; has_more;) {
		has_more = pp_image_next_event(image, &at, &record);
		if (has_more && record.type != PP_RECORD_SETTINGS)
			continue;
		uint64_t now_ns = has_more ? record.time_ns : image->last_ns;
		uint64_t from_ns = MAX(pp_image_time_of_day(image, since_ns), selection->from_ns);
		uint64_t until_ns = MIN(pp_image_time_of_day(image, now_ns), selection->until_ns);

		if (!is_paused && from_ns < until_ns) {
			struct pp_observed_time span = { selection->process, from_ns, until_ns };

			g_array_append_val(stats->observed, span);
			stats->elapsed_ns += until_ns - from_ns;
		}
		since_ns = now_ns;
		is_paused = has_more && record.settings.is_paused;
	}
}

static int64_t tallied_bytes(const struct pp_tally *tally)
{
	int64_t bytes = PP_UNKNOWN;

	for (size_t i = 0; i < tally->rows->len; i++)
		pp_add_known(&bytes, ((struct pp_tally_row *)tally->rows->pdata[i])->bytes);
	return bytes;
}

static int64_t count_untimed(const struct pp_gc_tallies *tallies)
{
	int64_t count = 0;

	for (size_t i = 0; i < PP_GENERATIONS; i++)
		count += tallies->untimed[i];
	return count;
}

static void add_image(const struct pp_event_selection *selection, void *data)
{
	struct pp_gc_stats *stats = data;
	g_autoptr(GArray) collections = pp_collections_create();
	g_autoptr(GArray) pauses = g_array_new(false, false, sizeof(struct pp_gc_pause));
	int64_t sampled_before = tallied_bytes(&stats->tallies.allocated);
	int64_t untimed_before = stats->untimed;

	pp_gc_log_read(selection, collections, pauses, &stats->tallies);
	stats->untimed = count_untimed(&stats->tallies);
	// Allocation samples also cover the time after the last collection, so where there are any
	// they are the better total.
	bool is_sampled =
		tallied_bytes(&stats->tallies.allocated) != sampled_before || selection->kinds;

	for (size_t i = 0; i < collections->len; i++) {
		struct pp_collection *collection =
			&g_array_index(collections, struct pp_collection, i);

		if (!pp_event_selection_overlaps(selection, collection->start_ns,
						 collection->duration_ns))
			continue;
		collection->chosen_duration_ns = pp_event_selection_part(
			selection, collection->start_ns, collection->duration_ns);
		if (!is_sampled)
			pp_add_known(&stats->allocated_bytes, collection->allocated_bytes);
		g_array_append_val(stats->collections, *collection);
		collection->heaps = NULL;
	}
	for (size_t i = 0; i < pauses->len; i++) {
		const struct pp_gc_pause *pause = &g_array_index(pauses, struct pp_gc_pause, i);
		int64_t ns = pause->end_ns - pause->start_ns;

		if (!pp_event_selection_overlaps(selection, pause->start_ns, ns))
			continue;
		g_array_append_val(stats->pauses, *pause);
		pp_add_known(&stats->all.pause_ns,
			     pp_event_selection_part(selection, pause->start_ns, ns));
	}
	if (collections->len > 0 || pauses->len > 0 || stats->untimed > untimed_before ||
	    (selection->kinds & PP_EVENTS_COLLECTIONS)) {
		stats->processes++;
		add_observed(stats, selection);
	}
	stats->lacks_details |=
		selection->kinds && (~selection->kinds & (PP_EVENTS_FINALIZERS | PP_EVENTS_WAITS));
	stats->lost_events += selection->trace->lost_events;
}

static void add_to(struct pp_gc_totals *totals, const struct pp_collection *collection)
{
	totals->collections++;
	totals->max_pause_ns = MAX(totals->max_pause_ns, collection->pause_ns);
	pp_add_known(&totals->duration_ns, collection->chosen_duration_ns);
	pp_add_known(&totals->cpu_ns, collection->chosen_cpu_ns);
	pp_add_known(&totals->promoted_bytes, collection->promoted_bytes);
}

static void add_heaps(struct pp_gc_stats *stats, const GArray *heaps)
{
	for (size_t i = 0; heaps && i < heaps->len; i++) {
		const struct pp_gc_heap *heap = &g_array_index(heaps, struct pp_gc_heap, i);
		struct pp_gc_heap *sum = pp_gc_heap_in(&stats->heaps, heap->number);

		pp_add_known(&sum->mark_ns, heap->mark_ns);
		pp_add_known(&sum->marked_bytes, heap->marked_bytes);
		pp_add_known(&sum->join_ns, heap->join_ns);
	}
}

static void add_up_collections(struct pp_gc_stats *stats)
{
	enum { MAX_GENERATIONS = 16 };
	struct pp_gc_totals by_generation[MAX_GENERATIONS];

	for (int i = 0; i < MAX_GENERATIONS; i++)
		by_generation[i] = no_totals(i);
	for (int i = 0; i < PP_GENERATIONS; i++)
		by_generation[i].collections = stats->tallies.untimed[i];
	stats->all.collections = stats->untimed;
	stats->is_estimated = stats->untimed > 0;
	for (size_t i = 0; i < stats->collections->len; i++) {
		const struct pp_collection *collection =
			&g_array_index(stats->collections, struct pp_collection, i);

		add_to(&stats->all, collection);
		stats->is_estimated |= collection->is_estimated;
		if (collection->generation >= 0 && collection->generation < MAX_GENERATIONS) {
			struct pp_gc_totals *totals = &by_generation[collection->generation];

			add_to(totals, collection);
			pp_add_known(&totals->pause_ns, collection->chosen_pause_ns);
		}
		stats->max_heap_bytes = MAX(stats->max_heap_bytes, collection->heap_after_bytes);
		add_heaps(stats, collection->heaps);
	}
	for (int i = 0; i < MAX_GENERATIONS; i++)
		if (by_generation[i].collections > 0)
			g_array_append_val(stats->generations, by_generation[i]);
}

static int compare_lengths(const void *a, const void *b)
{
	return PP_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* By nearest rank, so that each is a pause that happened. */
static int64_t percentile(const int64_t *sorted, size_t count, unsigned percent)
{
	return count ? sorted[(count * percent + 99) / 100 - 1] : PP_UNKNOWN;
}

static bool has_unknown_pause(const struct pp_gc_stats *stats)
{
	for (size_t i = 0; i < stats->collections->len; i++)
		if (g_array_index(stats->collections, struct pp_collection, i).pause_ns ==
		    PP_UNKNOWN)
			return true;
	return false;
}

static void add_up_pauses(struct pp_gc_stats *stats)
{
	size_t count = stats->pauses->len;
	g_autofree int64_t *lengths = g_new(int64_t, count + 1);

	// Unless a trace ended before the pause did, no pause means that there was none in the
	// range.
	if (stats->processes > 0 && !has_unknown_pause(stats))
		pp_add_known(&stats->all.pause_ns, 0);
	for (size_t i = 0; i < count; i++) {
		const struct pp_gc_pause *pause =
			&g_array_index(stats->pauses, struct pp_gc_pause, i);

		lengths[i] = pause->end_ns - pause->start_ns;
	}
	qsort(lengths, count, sizeof(*lengths), compare_lengths);
	stats->all.max_pause_ns = percentile(lengths, count, 100);
	if (stats->is_estimated)
		return;
	stats->pause_p50_ns = percentile(lengths, count, 50);
	stats->pause_p90_ns = percentile(lengths, count, 90);
	stats->pause_p99_ns = percentile(lengths, count, 99);
}

struct pp_gc_stats *pp_gc_stats_create(const struct pp_profile *profile)
{
	struct pp_gc_stats *stats = new_stats();

	pp_event_selections_visit(profile, add_image, stats);
	g_array_sort(stats->collections, pp_collections_compare);
	g_array_sort(stats->pauses, pp_gc_pauses_compare);
	add_up_collections(stats);
	add_up_pauses(stats);
	pp_add_known(&stats->allocated_bytes, tallied_bytes(&stats->tallies.allocated));
	pp_gc_tallies_sort(&stats->tallies);
	return stats;
}
