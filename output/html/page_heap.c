/*
 * The page works out every measure of the heap for any range, so it gets the heap's history: steps
 * in order of time, each with a row for each site that it changed. A long history is thinned. Each
 * slot of time then has two steps, of which the first ends where the heap was largest in the slot.
 */
#include "output/html/page_heap.h"

#include "analyze/heap/usage.h"
#include "format/stream/encode.h"
#include "output/html/page_events.h"

enum { MOST_EXACT_STEPS = 400000, WANTED_ROWS = 2000000, FEWEST_SLOTS = 100, MOST_SLOTS = 4000 };

struct heap_row {
	struct pp_heap_amount allocated;
	struct pp_heap_growth own, counted;
	bool is_listed;
};

struct heap_writer {
	const struct pp_profile *profile;
	struct pp_heap_usage *usage;
	const struct pp_heap_moment *moment;
	struct heap_row *rows; /* by site: what has changed since the last step was written */
	GArray *changed;       /* uint32_t: those sites */
	uint64_t last_us;
	struct {
		struct pp_page_column *gap, *rows, *ended;
	} step;
	struct {
		struct pp_page_column *site, *samples, *blocks, *bytes;
		struct pp_page_column *held_samples, *held_bytes, *shared_samples, *shared_bytes;
	} row;
};

static double share_of(uint64_t part, uint64_t all)
{
	return all > 0 ? (double)part / (double)all : 0;
}

GArray *pp_page_heap_samples(const struct pp_profile *heap)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(heap);
	GArray *samples = g_array_new(false, false, sizeof(struct pp_sample));
	struct pp_heap_amount totals[PP_HEAP_SCOPES];

	for (enum pp_heap_scope scope = 0; scope < PP_HEAP_SCOPES; scope++)
		totals[scope] = pp_heap_usage_total(usage, scope);
	for (uint32_t i = 0; i < usage->sites.all->len; i++) {
		const struct pp_heap_site *site = pp_heap_site(&usage->sites, i);
		double shares = share_of(site->amounts[PP_HEAP_IN_RANGE].blocks,
					 totals[PP_HEAP_IN_RANGE].blocks);

		if (site->stack == PP_EMPTY_STACK)
			continue;
		for (enum pp_heap_scope scope = 0; scope < PP_HEAP_SCOPES; scope++)
			shares += share_of(site->amounts[scope].bytes, totals[scope].bytes);
		struct pp_sample sample = { .weight = (uint64_t)(MIN(shares, 4) * 1e12),
					    .thread = site->thread,
					    .stack = site->stack };

		g_array_append_val(samples, sample);
	}
	return samples;
}

static void keep_larger(struct pp_heap_moment *peak, uint64_t steps, uint64_t bytes)
{
	if (bytes > peak->bytes)
		*peak = (struct pp_heap_moment){ .steps = steps, .bytes = bytes };
}

/* The replay's steps after which the page has one, if each slot is so long. */
static GHashTable *choose_steps(const struct pp_profile *profile, uint64_t slot_ns)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	struct pp_heap_visitor none = { 0 };
	g_autoptr(pp_heap_replay) replay = pp_heap_replay_create(usage->sources, &none);
	const struct pp_heap_moment *moment = pp_heap_replay_moment(replay);
	g_autofree struct pp_heap_moment *own_peaks =
		g_new0(struct pp_heap_moment, usage->sources->len);
	GHashTable *chosen = g_hash_table_new(NULL, NULL);
	struct pp_heap_moment peak = { 0 };

	for (uint64_t end_ns = profile->start_ns; moment->steps < usage->steps;) {
		uint64_t next_ns = pp_heap_replay_next_ns(replay);

		if (next_ns >= end_ns) {
			g_hash_table_add(chosen, GSIZE_TO_POINTER(peak.steps));
			g_hash_table_add(chosen, GSIZE_TO_POINTER(moment->steps));
			peak.bytes = 0;
			end_ns = next_ns + slot_ns - (next_ns - end_ns) % slot_ns;
		}
		pp_heap_replay_step(replay);
		if (moment->time_ns < profile->from_ns)
			continue;
		keep_larger(&peak, moment->steps, moment->bytes);
		keep_larger(&own_peaks[moment->source], moment->steps, moment->own_bytes);
	}
	g_hash_table_add(chosen, GSIZE_TO_POINTER(peak.steps));
	g_hash_table_add(chosen, GSIZE_TO_POINTER(moment->steps));
	for (size_t i = 0; i < usage->sources->len; i++)
		g_hash_table_add(chosen, GSIZE_TO_POINTER(own_peaks[i].steps));
	return chosen;
}

/* NULL if every step fits. */
static GHashTable *thin(struct pp_page *page, const struct pp_profile *profile)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	uint64_t slots = WANTED_ROWS / MAX(usage->sites.all->len, 1);
	uint64_t slot_ns =
		(profile->end_ns - profile->start_ns) / CLAMP(slots, FEWEST_SLOTS, MOST_SLOTS) + 1;

	if (usage->steps <= MOST_EXACT_STEPS)
		return NULL;
	g_autofree char *note = g_strdup_printf(
		"The heap has too many events for a page, so a range that is chosen here is "
		"followed only to the nearest %s. --from and --to are exact.",
		pp_format_duration(slot_ns).text);

	pp_page_add_note(page, note);
	return choose_steps(profile, slot_ns);
}

static void add_growth(struct pp_heap_growth *sum, struct pp_heap_growth more)
{
	sum->bytes = (int64_t)((uint64_t)sum->bytes + (uint64_t)more.bytes);
	sum->samples += more.samples;
}

static void note_change(void *context, struct pp_heap_block *block, struct pp_heap_change change)
{
	struct heap_writer *writer = context;
	uint32_t site = pp_heap_sites_find(&writer->usage->sites, block);
	struct heap_row *row = &writer->rows[site];

	if (!row->is_listed)
		g_array_append_val(writer->changed, site);
	row->is_listed = true;
	add_growth(&row->own, change.own);
	add_growth(&row->counted, change.counted);
	if (change.is_allocation && writer->moment->time_ns >= writer->profile->from_ns)
		pp_heap_amount_add(&row->allocated, pp_heap_block_amount(block));
}

static void write_step(struct heap_writer *writer)
{
	const struct pp_heap_moment *moment = writer->moment;
	uint64_t time_us = (uint64_t)pp_page_time(writer->profile, moment->time_ns) / 1000;

	pp_page_put(writer->step.gap, time_us - writer->last_us);
	pp_page_put(writer->step.rows, writer->changed->len);
	pp_page_put(writer->step.ended, moment->has_ended ? moment->source + 1 : 0);
	writer->last_us = time_us;
	for (size_t i = 0; i < writer->changed->len; i++) {
		uint32_t site = g_array_index(writer->changed, uint32_t, i);
		struct heap_row row = writer->rows[site];

		pp_page_put(writer->row.site, site);
		pp_page_put(writer->row.samples, row.allocated.samples);
		pp_page_put(writer->row.blocks, row.allocated.blocks);
		pp_page_put(writer->row.bytes, row.allocated.bytes);
		pp_page_put(writer->row.held_samples, pp_zigzag(row.counted.samples));
		pp_page_put(writer->row.held_bytes, pp_zigzag(row.counted.bytes));
		pp_page_put(writer->row.shared_samples,
			    pp_zigzag(row.own.samples - row.counted.samples));
		pp_page_put(writer->row.shared_bytes,
			    pp_zigzag((uint64_t)row.own.bytes - (uint64_t)row.counted.bytes));
		writer->rows[site] = (struct heap_row){ 0 };
	}
	g_array_set_size(writer->changed, 0);
}

static void add_columns(struct heap_writer *writer, struct pp_page *page)
{
	writer->step.gap = pp_page_add_column(page, "step_gap_us");
	writer->step.rows = pp_page_add_column(page, "step_rows");
	writer->step.ended = pp_page_add_column(page, "step_ended");
	writer->row.site = pp_page_add_column(page, "row_site");
	writer->row.samples = pp_page_add_column(page, "row_samples");
	writer->row.blocks = pp_page_add_column(page, "row_count");
	writer->row.bytes = pp_page_add_column(page, "row_bytes");
	writer->row.held_samples = pp_page_add_column(page, "row_held_count");
	writer->row.held_bytes = pp_page_add_column(page, "row_held_bytes");
	writer->row.shared_samples = pp_page_add_column(page, "row_shared_count");
	writer->row.shared_bytes = pp_page_add_column(page, "row_shared_bytes");
}

static void add_history(struct pp_page *page, const struct pp_profile *profile)
{
	struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	g_autoptr(GHashTable) chosen = thin(page, profile);
	g_autofree struct heap_row *rows = g_new0(struct heap_row, usage->sites.all->len);
	g_autoptr(GArray) changed = g_array_new(false, false, sizeof(uint32_t));
	struct heap_writer writer = {
		.profile = profile, .usage = usage, .rows = rows, .changed = changed
	};
	struct pp_heap_visitor visitor = { .changed = note_change, .context = &writer };
	g_autoptr(pp_heap_replay) replay = pp_heap_replay_create(usage->sources, &visitor);

	add_columns(&writer, page);
	for (writer.moment = pp_heap_replay_moment(replay); writer.moment->steps < usage->steps;) {
		pp_heap_replay_step(replay);
		if (!chosen || writer.moment->has_ended ||
		    g_hash_table_contains(chosen, GSIZE_TO_POINTER(writer.moment->steps)))
			write_step(&writer);
	}
}

static uint32_t source_of(const struct pp_profile *profile, uint32_t thread)
{
	return pp_heap_usage_source(pp_heap_usage_of(profile),
				    pp_profile_thread(profile, thread)->image);
}

/* In the columns, 0 stands for no thread or source, and any other number for the one before. */
void pp_page_add_heap(struct pp_page *page, const struct pp_profile *heap, const uint32_t *nodes,
		      const uint32_t *threads)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(heap);
	struct pp_page_column *site_nodes = pp_page_add_column(page, "site_node");
	struct pp_page_column *site_threads = pp_page_add_column(page, "site_thread");
	struct pp_page_column *site_sources = pp_page_add_column(page, "site_source");
	struct pp_page_column *thread_sources = pp_page_add_column(page, "thread_source");
	struct pp_page_column *source_processes = pp_page_add_column(page, "source_process");

	for (uint32_t i = 0; i < usage->sites.all->len; i++) {
		const struct pp_heap_site *site = pp_heap_site(&usage->sites, i);

		pp_page_put(site_nodes, nodes[site->stack]);
		pp_page_put(site_threads,
			    site->stack == PP_EMPTY_STACK ? 0 : threads[site->thread] + 1);
		pp_page_put(site_sources, source_of(heap, site->thread));
	}
	for (uint32_t i = 0; i < heap->threads->len; i++)
		if (threads[i] != PP_NONE)
			pp_page_put(thread_sources, (uint32_t)(source_of(heap, i) + 1));
	for (size_t i = 0; i < usage->sources->len; i++)
		pp_page_put(source_processes,
			    g_array_index(usage->sources, struct pp_heap_source, i).process);
	add_history(page, heap);
}

void pp_page_add_resident(struct pp_page *page, const struct pp_profile *profile)
{
	struct pp_page_column *processes = pp_page_add_column(page, "resident_process");
	struct pp_page_column *times = pp_page_add_column(page, "resident_at_us");
	struct pp_page_column *sizes = pp_page_add_column(page, "resident_bytes");
	struct pp_record record;

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);
		bool has_any = false;

		for (size_t j = 0; process->is_selected && j < process->images->len; j++) {
			const struct pp_image *image = process->images->pdata[j];

			for (size_t at = 0; pp_image_next_event(image, &at, &record);) {
				if (record.type != PP_RECORD_RESIDENT)
					continue;
				uint64_t time_ns = pp_image_time_of_day(image, record.time_ns);

				pp_page_put(processes, i);
				pp_page_put(times, pp_page_time(profile, time_ns) / 1000);
				pp_page_put(sizes, record.resident.bytes);
				has_any = true;
			}
		}
		if (!has_any)
			continue;
		pp_page_put(processes, i);
		pp_page_put(times, pp_microseconds(pp_page_time(profile, process->end_ns)));
		pp_page_put(sizes, 0);
	}
}
