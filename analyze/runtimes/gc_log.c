#include "analyze/runtimes/gc_log.h"

#include "analyze/runtimes/dotnet_gc.h"
#include "analyze/runtimes/gc_cycles.h"
#include "analyze/runtimes/sampled_gc.h"
#include "analyze/runtimes/state_rules.h"

static struct pp_collection *collection_at(GArray *collections, size_t index)
{
	return &g_array_index(collections, struct pp_collection, index);
}

static uint64_t end_of(const struct pp_collection *collection)
{
	return collection->start_ns + MAX(collection->duration_ns, 0);
}

static void add_collection(const struct pp_event_selection *selection,
			   const struct pp_record *record, GArray *collections, GStringChunk *texts)
{
	int64_t duration_ns = pp_record_duration_ns(record, record->collection.start_ns);
	struct pp_collection new = pp_collection_unknown(
		selection->process,
		pp_image_time_of_day(selection->image, record->time_ns - MAX(duration_ns, 0)));

	new.tid = record->collection.tid;
	if (record->collection.type <= PP_COLLECTION_FOREGROUND)
		new.type = record->collection.type;
	new.reason = pp_blob_text(texts, record->collection.reason);
	new.number = pp_optional(record->collection.number);
	new.generation = pp_optional(record->collection.generation);
	new.duration_ns = duration_ns;
	new.heap_after_bytes = pp_optional(record->collection.heap_after_bytes);
	new.promoted_bytes = pp_optional(record->collection.promoted_bytes);
	new.allocated_bytes = pp_optional(record->collection.allocated_bytes);
	g_array_append_val(collections, new);
}

static void add_pause(const struct pp_event_selection *selection, const struct pp_record *record,
		      GArray *pauses)
{
	uint64_t start_ns = record->pause.start_ns, stopped_ns = record->pause.stopped_ns;
	bool has_stopped = start_ns <= stopped_ns && stopped_ns <= record->time_ns;
	struct pp_gc_pause pause = {
		.process = selection->process,
		.tid = record->pause.tid,
		.start_ns = pp_image_time_of_day(selection->image, start_ns),
		.end_ns = pp_image_time_of_day(selection->image, record->time_ns),
		.suspend_ns = has_stopped ? (int64_t)(stopped_ns - start_ns) : PP_UNKNOWN,
		.cycle = record->pause.cycle,
	};

	if (pp_record_duration_ns(record, record->pause.start_ns) != PP_UNKNOWN)
		g_array_append_val(pauses, pause);
}

static void add_allocation(const struct pp_event_selection *selection,
			   const struct pp_record *record, struct pp_gc_tallies *tallies)
{
	if (pp_event_selection_has_time(selection,
					pp_image_time_of_day(selection->image, record->time_ns)))
		pp_tally_add(&tallies->allocated,
			     pp_blob_text(tallies->texts, record->allocation.type),
			     record->allocation.bytes & INT64_MAX, PP_UNKNOWN);
}

/* Share a pause among the `count` collections that began in it: each has it from its own start. */
static void share_pause(const struct pp_event_selection *selection, const struct pp_gc_pause *pause,
			struct pp_collection *collections, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct pp_collection *collection = &collections[i];
		bool is_last = i + 1 == count;
		uint64_t start_ns = i == 0 ? pause->start_ns : collection->start_ns;
		int64_t ns = (is_last ? pause->end_ns : collections[i + 1].start_ns) - start_ns;

		// A background collection may begin with a blocking one of the young generations.
		// That one gets the pause, but for the time spent suspending.
		if (!is_last && collection->type == PP_COLLECTION_BACKGROUND)
			ns = MAX(pause->suspend_ns, 0);
		pp_add_known(&collection->pause_ns, ns);
		pp_add_known(&collection->chosen_pause_ns,
			     pp_event_selection_part(selection, start_ns, ns));
		pp_add_known(&collection->suspend_ns, i == 0 ? pause->suspend_ns : 0);
	}
}

/* Charge each pause to the collections that began in it, or else to the one that was under way. */
static void charge_pauses(const struct pp_event_selection *selection, GArray *collections,
			  GArray *pauses)
{
	struct pp_collection *blocking = NULL, *background = NULL;
	size_t next = 0;

	for (size_t i = 0; i < pauses->len; i++) {
		const struct pp_gc_pause *pause = &g_array_index(pauses, struct pp_gc_pause, i);
		size_t inside = 0;

		for (; next < collections->len; next++) {
			struct pp_collection *collection = collection_at(collections, next);

			if (collection->start_ns > pause->end_ns)
				break;
			inside += collection->start_ns >= pause->start_ns;
			if (collection->type == PP_COLLECTION_BACKGROUND)
				background = collection;
			else
				blocking = collection;
		}
		if (inside > 0)
			share_pause(selection, pause, collection_at(collections, next - inside),
				    inside);
		else if (blocking && end_of(blocking) > pause->start_ns)
			share_pause(selection, pause, blocking, 1);
		else if (background && (background->duration_ns == PP_UNKNOWN ||
					end_of(background) >= pause->start_ns))
			share_pause(selection, pause, background, 1);
	}
}

/* For runtimes that report collections but no pauses: each blocking collection is its own pause. */
static void imply_pauses(const struct pp_event_selection *selection, GArray *collections,
			 GArray *pauses)
{
	for (size_t i = 0; i < collections->len; i++) {
		struct pp_collection *collection = collection_at(collections, i);
		struct pp_gc_pause pause = { .process = collection->process,
					     .tid = collection->tid,
					     .start_ns = collection->start_ns,
					     .end_ns = end_of(collection),
					     .suspend_ns = PP_UNKNOWN };

		if (collection->pause_ns != PP_UNKNOWN || collection->duration_ns == PP_UNKNOWN ||
		    collection->type == PP_COLLECTION_BACKGROUND)
			continue;
		collection->pause_ns = collection->duration_ns;
		collection->chosen_pause_ns = pp_event_selection_part(
			selection, collection->start_ns, collection->duration_ns);
		g_array_append_val(pauses, pause);
	}
	g_array_sort(pauses, pp_gc_pauses_compare);
}

static void read_announced(const struct pp_event_selection *selection, GArray *collections,
			   GArray *pauses, struct pp_gc_tallies *tallies)
{
	struct pp_record record;

	pp_dotnet_add_gc(selection, collections, pauses, tallies);
	bool is_dotnet = collections->len > 0;

	for (size_t at = 0; pp_image_next_event(selection->image, &at, &record);) {
		if (record.type == PP_RECORD_COLLECTION)
			add_collection(selection, &record, collections, tallies->texts);
		else if (record.type == PP_RECORD_PAUSE)
			add_pause(selection, &record, pauses);
		else if (record.type == PP_RECORD_ALLOCATION)
			add_allocation(selection, &record, tallies);
	}
	g_array_sort(collections, pp_collections_compare);
	g_array_sort(pauses, pp_gc_pauses_compare);
	for (size_t i = 0; i < collections->len; i++)
		if (collection_at(collections, i)->number == PP_UNKNOWN)
			collection_at(collections, i)->number = (int64_t)i + 1;
	charge_pauses(selection, collections, pauses);
	// .NET reports every pause, so one that is missing was cut off, and its length is unknown.
	if (!is_dotnet)
		imply_pauses(selection, collections, pauses);
}

static bool covers(const struct pp_collection *collection, uint64_t time_ns)
{
	return collection && collection->cpu_ns != PP_UNKNOWN && time_ns <= end_of(collection);
}

/*
 * A sample counts wholly or not at all, by its own time: the CPU time that it stands for may have
 * been spent long before, but on average as much is gained as lost.
 */
static void charge_cpu(const struct pp_event_selection *selection, GArray *collections)
{
	const struct pp_image *image = selection->image;
	struct pp_collection *blocking = NULL, *background = NULL;
	size_t next = 0;

	if (collections->len == 0 || !pp_image_has_cpu_samples(image))
		return;
	g_autofree uint8_t *roles = pp_thread_roles(image);

	for (size_t i = 0; i < collections->len; i++)
		if (collection_at(collections, i)->duration_ns != PP_UNKNOWN)
			pp_collection_add_cpu(collection_at(collections, i), 0, false);
	for (size_t i = 0; i < image->samples->len; i++) {
		const struct pp_sample *sample =
			&g_array_index(image->samples, struct pp_sample, i);
		uint64_t time_ns = pp_image_time_of_day(image, sample->time_ns);
		uint32_t tid =
			g_array_index(image->threads, struct pp_raw_thread, sample->thread).tid;
		enum pp_thread_role role = roles[sample->thread];
		bool is_chosen = pp_event_selection_has_time(selection, time_ns);

		while (next < collections->len &&
		       collection_at(collections, next)->start_ns <= time_ns) {
			struct pp_collection *begun = collection_at(collections, next++);

			if (begun->type == PP_COLLECTION_BACKGROUND)
				background = begun;
			else
				blocking = begun;
		}
		if (sample->activity != PP_RUNNING)
			continue;
		if (covers(blocking, time_ns) &&
		    (role == PP_THREAD_COLLECTS || tid == blocking->tid))
			pp_collection_add_cpu(blocking, sample->weight, is_chosen);
		else if (covers(background, time_ns) && role != PP_THREAD_ORDINARY)
			pp_collection_add_cpu(background, sample->weight, is_chosen);
	}
}

void pp_gc_log_read(const struct pp_event_selection *selection, GArray *collections, GArray *pauses,
		    struct pp_gc_tallies *tallies)
{
	g_autoptr(GArray) sampled = pp_collections_create();

	read_announced(selection, collections, pauses, tallies);
	charge_cpu(selection, collections);
	pp_gc_cycles_add(selection, pauses, collections);
	pp_sampled_gc_add(selection, sampled, tallies);
	imply_pauses(selection, sampled, pauses);
	g_array_append_vals(collections, sampled->data, sampled->len);
	g_array_sort(collections, pp_collections_compare);
}

GArray *pp_gc_pauses_of(const struct pp_image *image)
{
	g_autoptr(pp_nettrace) trace = pp_image_nettrace(image, NULL);
	// The range of time is empty, so nothing is tallied.
	const struct pp_event_selection selection = { .image = image,
						      .trace = trace,
						      .from_ns = PP_FOREVER };
	g_autoptr(GArray) collections = pp_collections_create();
	GArray *pauses = g_array_new(false, false, sizeof(struct pp_gc_pause));
	struct pp_gc_tallies tallies;

	pp_gc_tallies_init(&tallies);
	read_announced(&selection, collections, pauses, &tallies);
	pp_gc_tallies_clear(&tallies);
	return pauses;
}
