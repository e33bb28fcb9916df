#include "analyze/heap/usage.h"

#include "analyze/model/image_heap.h"

struct usage_count {
	struct pp_heap_usage *usage;
	const struct pp_profile *profile;
	const struct pp_heap_moment *moment;
	enum pp_heap_scope held; /* what add_held adds to */
};

static bool wants(const struct usage_count *count, enum pp_heap_scope scope)
{
	return scope == count->usage->scope || count->profile->options.all_measures;
}

/* A block is sampled with a chance of 1 / scale. */
static double variance_of(const struct pp_heap_usage *usage, const struct pp_heap_block *block)
{
	double weight = usage->unit == PP_UNIT_BYTES ? (double)block->bytes : block->scale;

	return weight * weight * (1 - 1 / block->scale);
}

static uint32_t add_to_site(struct pp_heap_usage *usage, struct pp_heap_block *block,
			    enum pp_heap_scope scope)
{
	uint32_t site = pp_heap_sites_find(&usage->sites, block);

	pp_heap_amount_add(&pp_heap_site(&usage->sites, site)->amounts[scope],
			   pp_heap_block_amount(block));
	return site;
}

static void add_change(void *context, struct pp_heap_block *block, struct pp_heap_change change)
{
	struct usage_count *count = context;
	struct pp_heap_usage *usage = count->usage;

	if (count->profile->options.all_measures)
		pp_heap_sites_find(&usage->sites, block);
	if (!change.is_allocation || count->moment->time_ns < count->profile->from_ns)
		return;
	uint32_t site = add_to_site(usage, block, PP_HEAP_IN_RANGE);

	if (usage->scope == PP_HEAP_IN_RANGE)
		pp_heap_site(&usage->sites, site)->variance += variance_of(usage, block);
}

static void add_held(void *context, struct pp_heap_block *block)
{
	struct usage_count *count = context;
	struct pp_heap_estimate estimate = { pp_heap_block_identity(block),
					     variance_of(count->usage, block),
					     add_to_site(count->usage, block, count->held) };

	if (count->held == count->usage->scope && estimate.variance > 0)
		g_array_append_val(count->usage->estimates, estimate);
}

static void add_left(void *context, struct pp_heap_block *block)
{
	struct usage_count *count = context;

	if (count->moment->time_ns >= count->profile->from_ns)
		add_held(count, block);
}

/* Returns the number of steps that lead to the peak. The first of equal peaks is taken. */
static uint64_t play_range(struct usage_count *count)
{
	const struct pp_profile *profile = count->profile;
	struct pp_heap_visitor visitor = { wants(count, PP_HEAP_IN_RANGE) ? add_change : NULL,
					   wants(count, PP_HEAP_AT_END) ? add_left : NULL, count };
	g_autoptr(pp_heap_replay) replay = pp_heap_replay_create(count->usage->sources, &visitor);
	const struct pp_heap_moment *moment = count->moment = pp_heap_replay_moment(replay);
	struct pp_heap_moment peak = { 0 };

	count->held = PP_HEAP_AT_END;
	for (;; pp_heap_replay_step(replay)) {
		uint64_t next_ns = pp_heap_replay_next_ns(replay);

		if (next_ns >= profile->from_ns && moment->bytes > peak.bytes)
			peak = *moment;
		if (next_ns >= profile->to_ns)
			break;
	}
	if (wants(count, PP_HEAP_AT_END))
		pp_heap_replay_visit(replay, add_held, count);
	count->usage->steps = moment->steps;
	count->usage->peak_ns = MAX(peak.time_ns, profile->start_ns);
	count->usage->peak_bytes = peak.bytes;
	return peak.steps;
}

static void play_to_peak(struct usage_count *count, uint64_t steps)
{
	struct pp_heap_visitor none = { 0 };
	g_autoptr(pp_heap_replay) replay = pp_heap_replay_create(count->usage->sources, &none);

	for (; steps > 0; steps--)
		pp_heap_replay_step(replay);
	count->held = PP_HEAP_AT_PEAK;
	pp_heap_replay_visit(replay, add_held, count);
}

static void find_intervals(struct pp_heap_usage *usage, const struct pp_recording *recording)
{
	for (size_t i = 0; i < recording->images->len; i++) {
		const struct pp_image *image = recording->images->pdata[i];
		bool counts = usage->sources->len == 0
				      ? pp_image_heap_is_seen(image)
				      : pp_heap_usage_source(usage, image) != PP_NONE;

		if (!counts)
			continue;
		uint64_t bytes = image->heap->interval_bytes;

		usage->least_interval_bytes = MIN(usage->least_interval_bytes ?: bytes, bytes);
		usage->greatest_interval_bytes = MAX(usage->greatest_interval_bytes, bytes);
	}
}

struct pp_heap_usage *pp_heap_usage_create(const struct pp_profile *profile,
					   enum pp_heap_scope scope)
{
	struct pp_heap_usage *usage = g_new(struct pp_heap_usage, 1);
	struct usage_count count = { .usage = usage, .profile = profile };

	*usage = (struct pp_heap_usage){
		.scope = scope,
		.unit = profile->kind.unit,
		.sources = pp_heap_sources(profile),
		.estimates = g_array_new(false, false, sizeof(struct pp_heap_estimate)),
		.by_image = g_hash_table_new(NULL, NULL),
	};
	pp_heap_sites_init(&usage->sites, usage->sources);
	for (size_t i = 0; i < usage->sources->len; i++)
		g_hash_table_insert(
			usage->by_image,
			(void *)g_array_index(usage->sources, struct pp_heap_source, i).image,
			GSIZE_TO_POINTER(i + 1));
	find_intervals(usage, profile->recording);

	uint64_t peak_steps = play_range(&count);

	if (wants(&count, PP_HEAP_AT_PEAK))
		play_to_peak(&count, peak_steps);
	return usage;
}

void pp_heap_usage_destroy(struct pp_heap_usage *usage)
{
	pp_heap_sites_clear(&usage->sites);
	g_array_unref(usage->sources);
	g_array_unref(usage->estimates);
	g_hash_table_unref(usage->by_image);
	g_free(usage);
}

uint32_t pp_heap_usage_source(const struct pp_heap_usage *usage, const struct pp_image *image)
{
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(usage->by_image, image));

	return known ? known - 1 : PP_NONE;
}

struct pp_heap_amount pp_heap_usage_total(const struct pp_heap_usage *usage,
					  enum pp_heap_scope scope)
{
	struct pp_heap_amount total = { 0 };

	for (uint32_t i = 0; i < usage->sites.all->len; i++)
		if (pp_heap_site(&usage->sites, i)->stack != PP_EMPTY_STACK)
			pp_heap_amount_add(&total, pp_heap_site(&usage->sites, i)->amounts[scope]);
	return total;
}
