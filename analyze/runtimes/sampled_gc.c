#include "analyze/runtimes/sampled_gc.h"

enum { MAX_COLLECTORS = 256 };

struct sampled_log {
	const struct pp_event_selection *selection;
	GArray *collections;
	struct pp_gc_tallies *tallies;
	uint64_t watched_from_ns; /* the start of the recording, or the end of its latest pause */
	int64_t count;
	/* For each collector, the collection under way. Its `number` is 0 if there is none. */
	struct pp_collection open[MAX_COLLECTORS];
};

static void keep(struct sampled_log *log, struct pp_collection *collection)
{
	collection->number = ++log->count;
	g_array_append_val(log->collections, *collection);
}

/*
 * The open collection is one of the `finished`, from which it is taken. If there is none, the
 * sample had landed just after the collector counted the one before.
 */
static void close_collection(struct sampled_log *log, struct pp_collection *open,
			     int64_t finished[PP_GENERATIONS])
{
	int64_t generation = open->generation;

	if (finished[generation] == 0)
		for (generation = PP_GENERATIONS - 1; generation >= 0 && !finished[generation];)
			generation--;
	if (generation >= 0) {
		finished[generation]--;
		open->generation = generation;
		keep(log, open);
	}
	open->number = 0;
}

static void extend_collection(const struct sampled_log *log, struct pp_collection *open,
			      const struct pp_record *record)
{
	const struct pp_image *image = log->selection->image;
	uint64_t now_ns = pp_image_time_of_day(image, record->time_ns);

	if (!open->number) {
		*open = pp_collection_unknown(log->selection->process,
					      now_ns - MIN(record->collector.weight_ns, now_ns));
		open->is_estimated = true;
	}
	open->generation = MIN(record->collector.generation - 1, PP_GENERATIONS - 1);
	open->duration_ns = MAX(open->duration_ns, (int64_t)(now_ns - open->start_ns));
}

static void add_observation(struct sampled_log *log, const struct pp_record *record)
{
	const struct pp_collector_record *seen = &record->collector;
	struct pp_collection *open = &log->open[seen->id % MAX_COLLECTORS];
	uint64_t time_ns = pp_image_time_of_day(log->selection->image, record->time_ns);
	int64_t finished[PP_GENERATIONS], total = 0;

	for (size_t i = 0; i < PP_GENERATIONS; i++) {
		finished[i] =
			seen->since_ns >= log->watched_from_ns ? seen->finished[i] & UINT32_MAX : 0;
		total += finished[i];
	}
	if (open->number && (total > 0 || !seen->generation))
		close_collection(log, open, finished);
	for (size_t i = 0; i < PP_GENERATIONS; i++) {
		struct pp_untimed_collections untimed = { log->selection->process, i, time_ns,
							  finished[i] };

		log->count += finished[i];
		if (finished[i] == 0 || !pp_event_selection_has_time(log->selection, time_ns))
			continue;
		log->tallies->untimed[i] += finished[i];
		g_array_append_val(log->tallies->untimed_log, untimed);
	}
	if (seen->generation)
		extend_collection(log, open, record);
}

static void keep_open_collections(struct sampled_log *log)
{
	for (struct pp_collection *open = log->open; open < log->open + MAX_COLLECTORS; open++) {
		if (open->number)
			keep(log, open);
		open->number = 0;
	}
}

void pp_sampled_gc_add(const struct pp_event_selection *selection, GArray *collections,
		       struct pp_gc_tallies *tallies)
{
	g_autofree struct sampled_log *log = g_new0(struct sampled_log, 1);
	struct pp_record record;
	bool is_paused = false;

	log->selection = selection;
	log->collections = collections;
	log->tallies = tallies;
	log->watched_from_ns = selection->image->first_ns;
	for (size_t at = 0; pp_image_next_event(selection->image, &at, &record);) {
		if (record.type == PP_RECORD_COLLECTOR) {
			add_observation(log, &record);
		} else if (record.type == PP_RECORD_SETTINGS) {
			if (is_paused) {
				keep_open_collections(log);
				log->watched_from_ns = record.time_ns;
			}
			is_paused = record.settings.is_paused;
		}
	}
	keep_open_collections(log);
}
