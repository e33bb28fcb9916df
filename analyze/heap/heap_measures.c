/* The measures of the heap, which analyze/passes/measures.def lists. */
#include "analyze/heap/askers.h"
#include "analyze/heap/obstacles.h"
#include "analyze/heap/usage.h"

static bool has_heap(const struct pp_recording *recording)
{
	for (size_t i = 0; i < recording->images->len; i++)
		if (((const struct pp_image *)recording->images->pdata[i])->heap)
			return true;
	return false;
}

/* A heap that is not known is not an empty one. */
static bool check(const struct pp_profile *profile, GError **error)
{
	g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);

	if (pp_heap_describe_obstacles(profile, sentences) || sentences->len == 0)
		return true;
	char *sentence = sentences->pdata[0];

	sentence[0] = g_ascii_tolower(sentence[0]);
	sentence[strlen(sentence) - 1] = '\0';
	g_set_error_literal(error, PP_READ_ERROR, 0, sentence);
	return false;
}

static void prepare(struct pp_profile *profile, enum pp_heap_scope scope)
{
	profile->measured = pp_heap_usage_create(profile, scope);
	profile->destroy_measured = (GDestroyNotify)pp_heap_usage_destroy;
}

static void prepare_allocated(struct pp_profile *profile)
{
	prepare(profile, PP_HEAP_IN_RANGE);
}

static void prepare_live(struct pp_profile *profile)
{
	prepare(profile, PP_HEAP_AT_END);
}

static void prepare_peak(struct pp_profile *profile)
{
	prepare(profile, PP_HEAP_AT_PEAK);
}

static GArray *samples_of(const struct pp_profile *profile, const struct pp_image *image)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	uint32_t source = pp_heap_usage_source(usage, image);

	if (source == PP_NONE)
		return g_array_new(false, false, sizeof(struct pp_sample));
	GArray *samples = pp_heap_sites_samples(&usage->sites, source);

	for (size_t i = 0; i < samples->len; i++) {
		struct pp_sample *sample = &g_array_index(samples, struct pp_sample, i);
		struct pp_heap_amount amount =
			pp_heap_site(&usage->sites, sample->site)->amounts[usage->scope];

		sample->weight = usage->unit == PP_UNIT_BYTES ? amount.bytes : amount.blocks;
	}
	return samples;
}

/* The sites learn their named stacks, and the samples how many blocks they merge. */
static void finish(struct pp_profile *profile)
{
	struct pp_heap_usage *usage = pp_heap_usage_of(profile);
	g_autofree uint32_t *askers =
		profile->options.ends_at_askers ? pp_heap_askers(profile) : NULL;
	size_t count = 0;

	for (size_t i = 0; i < profile->samples->len; i++) {
		struct pp_sample sample = *pp_profile_sample(profile, i);
		struct pp_heap_site *site = pp_heap_site(&usage->sites, sample.site);

		site->stack = sample.stack = askers ? askers[sample.stack] : sample.stack;
		sample.merged = MIN(site->amounts[usage->scope].samples, UINT32_MAX);
		sample.flags |= PP_SAMPLE_MERGED;
		if (sample.merged > 0)
			*pp_profile_sample(profile, count++) = sample;
	}
	g_array_set_size(profile->samples, count);
}

#define HEAP_MEASURE(its_name, its_unit, its_words, its_prepare)                                   \
	const struct pp_measure pp_measure_##its_name = {                                          \
		.kind = { .name = #its_name, .unit = (its_unit) },                                 \
		.words = (its_words),                                                              \
		.is_of_heap = true,                                                                \
		.is_in = has_heap,                                                                 \
		.if_absent = "the recording has no heap samples; record with --heap",              \
		.check = check,                                                                    \
		.prepare = (its_prepare),                                                          \
		.samples_of = samples_of,                                                          \
		.finish = finish,                                                                  \
	}

HEAP_MEASURE(allocated, PP_UNIT_BYTES, "allocated", prepare_allocated);
HEAP_MEASURE(allocations, PP_UNIT_COUNT, "allocations", prepare_allocated);
HEAP_MEASURE(live, PP_UNIT_BYTES, "not freed", prepare_live);
HEAP_MEASURE(peak, PP_UNIT_BYTES, "held at the peak", prepare_peak);
