#include "output/views/heap_notes.h"

#include "analyze/heap/obstacles.h"
#include "analyze/heap/usage.h"
#include "analyze/model/image_heap.h"
#include "analyze/passes/measures.h"

#define SAY(sentences, ...) g_ptr_array_add(sentences, g_strdup_printf(__VA_ARGS__))

static const struct pp_image *image_at(const struct pp_heap_usage *usage, size_t index)
{
	return g_array_index(usage->sources, struct pp_heap_source, index).image;
}

void pp_describe_heap_losses(GPtrArray *sentences, const struct pp_profile *profile,
			     const struct pp_health *health)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	uint64_t lost = health->counters[PP_COUNT_LOST_HEAP_SAMPLES];
	bool is_damaged = false;

	pp_heap_describe_obstacles(profile, sentences);
	if (lost)
		SAY(sentences,
		    "%s lost, worth %s, so the heap may be larger than it is shown. A longer "
		    "--heap-interval helps.",
		    pp_plural(lost, "heap sample was", "heap samples were").text,
		    pp_format_size(health->counters[PP_COUNT_LOST_HEAP_BYTES]).text);
	for (size_t i = 0; i < usage->sources->len; i++)
		is_damaged |=
			image_at(usage, i)->is_damaged || image_at(usage, i)->heap->is_damaged;
	if (is_damaged)
		SAY(sentences, "Allocations and frees may be missing where a file is damaged, so a "
			       "block that was freed can seem to be live.");
	if (usage->sources->len > 0 && usage->steps == 0)
		SAY(sentences, "The heap was not yet being recorded at that time.");
}

static void describe_usage(GPtrArray *sentences, const struct pp_profile *profile)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	bool has_forks = false;

	for (size_t i = 1; i < usage->sources->len; i++)
		has_forks |=
			image_at(usage, i)->is_fork && image_at(usage, i)->ending != PP_ENDING_EXEC;
	if (has_forks && usage->scope != PP_HEAP_IN_RANGE)
		SAY(sentences, "A block that processes share since a fork counts once, for the "
			       "oldest; --pid shows all that one process holds.");
	if (usage->scope == PP_HEAP_AT_END && !profile->is_filtered &&
	    usage->peak_bytes / 2 > pp_heap_usage_total(usage, PP_HEAP_AT_END).bytes +
					    usage->greatest_interval_bytes)
		SAY(sentences,
		    "The heap had %s after %s. What a program frees only as it ends is shown by "
		    "--measure peak, or with --to.",
		    pp_format_size(usage->peak_bytes).text,
		    pp_format_duration(usage->peak_ns - profile->origin_ns).text);
	if (profile->samples->len == 0 && (usage->steps > 0 || usage->sources->len == 0) &&
	    usage->greatest_interval_bytes > 1)
		SAY(sentences,
		    "No block was sampled here, which can hide up to about %s. --heap-interval 1 "
		    "records them all.",
		    pp_format_size(3 * usage->greatest_interval_bytes).text);
}

void pp_describe_heap(GPtrArray *sentences, const struct pp_profile *profile)
{
	if (pp_heap_usage_of(profile))
		describe_usage(sentences, profile);
	else if (pp_measure_is_in(&pp_measure_live, profile->recording) &&
		 pp_heap_describe_obstacles(profile, sentences) && !profile->options.all_measures)
		SAY(sentences, "The heap was sampled too: --measure live, peak, allocated or "
			       "allocations shows it.");
}

char *pp_heap_describe_interval(const struct pp_profile *profile)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	struct pp_short_text least = pp_format_size(usage->least_interval_bytes);
	struct pp_short_text greatest = pp_format_size(usage->greatest_interval_bytes);

	if (usage->greatest_interval_bytes <= 1)
		return g_strdup("one for each allocation");
	if (usage->least_interval_bytes == usage->greatest_interval_bytes)
		return g_strdup_printf("one in %s", least.text);
	return g_strdup_printf("one in %s to %s", least.text, greatest.text);
}

json_t *pp_heap_json(const struct pp_profile *profile, const struct pp_health *health)
{
	static const char *const names[PP_HEAP_SCOPES] = { "allocated", "live", "peak" };
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	json_t *heap = json_object();

	pp_json_set_count(heap, "interval_bytes", usage->greatest_interval_bytes);
	pp_json_set_count(heap, "lost", health->counters[PP_COUNT_LOST_HEAP_SAMPLES]);
	pp_json_set_count(heap, "lost_bytes", health->counters[PP_COUNT_LOST_HEAP_BYTES]);
	for (enum pp_heap_scope scope = 0; scope < PP_HEAP_SCOPES; scope++) {
		if (scope != usage->scope && !profile->options.all_measures)
			continue;
		struct pp_heap_amount total = pp_heap_usage_total(usage, scope);

		pp_json_set_weight(heap, names[scope], PP_UNIT_BYTES, total.bytes);
		pp_json_set_weight(heap, names[scope], PP_UNIT_COUNT, total.blocks);
	}
	pp_json_set_us(heap, "peak_at_us",
		       usage->peak_ns - MIN(usage->peak_ns, profile->origin_ns));
	return heap;
}
