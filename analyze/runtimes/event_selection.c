#include "analyze/runtimes/event_selection.h"

struct pp_nettrace *pp_image_nettrace(const struct pp_image *image, unsigned *kinds_ret)
{
	struct pp_nettrace *trace = pp_nettrace_create();
	struct pp_record record;
	unsigned kinds = 0;

	for (size_t at = 0; pp_image_next_event(image, &at, &record);) {
		if (record.type != PP_RECORD_NETTRACE)
			continue;
		kinds |= record.nettrace.event_kinds;
		pp_nettrace_add_block(trace, record.nettrace.block_kind, record.nettrace.body,
				      record.nettrace.is_copy);
	}
	if (image->is_nettrace)
		pp_nettrace_keep_process(trace, image->pid);
	pp_nettrace_finish(trace);
	if (kinds_ret)
		*kinds_ret = kinds;
	return trace;
}

/* The ids of the selected threads, or NULL if no thread of a selected process is left out. */
static GHashTable *chosen_tids(const struct pp_profile *profile)
{
	g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
	bool are_all = true;

	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct pp_profile_thread *thread = pp_profile_thread(profile, i);

		if (thread->is_selected)
			g_hash_table_add(tids, GUINT_TO_POINTER(thread->tid));
		else if (pp_profile_process(profile, thread->process)->is_selected)
			are_all = false;
	}
	return are_all ? NULL : g_steal_pointer(&tids);
}

void pp_event_selections_visit(const struct pp_profile *profile, pp_event_selection_visitor *visit,
			       void *data)
{
	g_autoptr(GHashTable) tids = chosen_tids(profile);
	struct pp_event_selection selection = {
		// .NET delivers events late, so a rotated file's first ones may be older than the
		// file. Without --from they are kept.
		.from_ns = profile->start_ns > profile->origin_ns ? profile->start_ns : 0,
		.until_ns = profile->end_ns,
		.chosen_tids = tids,
	};

	for (; selection.process < profile->processes->len; selection.process++) {
		const struct pp_profile_process *process =
			pp_profile_process(profile, selection.process);

		for (size_t i = 0; process->is_selected && i < process->images->len; i++) {
			selection.image = process->images->pdata[i];
			g_autoptr(pp_nettrace) trace =
				pp_image_nettrace(selection.image, &selection.kinds);

			selection.trace = trace;
			visit(&selection, data);
		}
	}
}

bool pp_event_selection_has_time(const struct pp_event_selection *selection,
				 uint64_t time_of_day_ns)
{
	return selection->from_ns <= time_of_day_ns && time_of_day_ns <= selection->until_ns;
}

bool pp_event_selection_has_thread(const struct pp_event_selection *selection, uint32_t tid)
{
	return !selection->chosen_tids ||
	       g_hash_table_contains(selection->chosen_tids, GUINT_TO_POINTER(tid));
}

bool pp_event_selection_overlaps(const struct pp_event_selection *selection, uint64_t start_ns,
				 int64_t duration_ns)
{
	return start_ns <= selection->until_ns &&
	       start_ns + MAX(duration_ns, 0) >= selection->from_ns;
}

int64_t pp_event_selection_part(const struct pp_event_selection *selection, uint64_t start_ns,
				int64_t duration_ns)
{
	if (duration_ns < 0)
		return PP_UNKNOWN;
	uint64_t from_ns = MAX(start_ns, selection->from_ns);
	uint64_t until_ns = MIN(start_ns + duration_ns, selection->until_ns);

	return from_ns < until_ns ? (int64_t)(until_ns - from_ns) : 0;
}

bool pp_image_has_cpu_samples(const struct pp_image *image)
{
	return image->samples->len > 0 &&
	       g_array_index(image->samples, struct pp_sample, 0).activity != PP_ACTIVITY_UNKNOWN;
}

const char *pp_blob_text(GStringChunk *texts, struct pp_bytes blob)
{
	g_autofree char *text = g_strndup(blob.data, blob.size);

	return g_string_chunk_insert_const(texts, text ? text : "");
}

int64_t pp_record_duration_ns(const struct pp_record *record, uint64_t start_ns)
{
	uint64_t end_ns = record->time_ns;

	if (start_ns == 0 || start_ns > end_ns || end_ns > INT64_MAX)
		return PP_UNKNOWN;
	return end_ns - start_ns;
}
