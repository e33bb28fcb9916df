#include "analyze/stats/health.h"

static void count_samples(struct pp_health *health, const struct pp_profile *profile)
{
	g_autofree bool *has_samples = g_new0(bool, profile->threads->len);

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		pp_split_add(&health->split, sample);
		pp_amount_add(pp_sample_is_unplaced(sample) ? &health->unplaced
							    : &health->stops[sample->stop],
			      pp_amount_of(sample));
		health->threads += !has_samples[sample->thread];
		has_samples[sample->thread] = true;
	}
}

static void count_loss(struct pp_health *health, struct pp_amount *cause,
		       const struct pp_image *image, uint64_t time_ns, uint64_t least_samples)
{
	uint64_t period_ns = MAX(UINT64_C(1000000000) / MAX(image->rate_hz, 1),
				 image->used_perf ? 1 : MAX(image->tick_ns, 1));
	struct pp_amount lost = { MAX(time_ns / period_ns, least_samples), time_ns };

	pp_amount_add(cause, lost);
	health->counters[PP_COUNT_LOST_SAMPLES] += lost.samples;
	health->counters[PP_COUNT_LOST_NS] += lost.weight;
}

static void count_damage(struct pp_health *health, const struct pp_image *image)
{
	uint64_t known_ns = image->sampled_cpu_ns + image->counters[PP_COUNT_LOST_NS];

	count_loss(health, &health->damaged, image,
		   image->was_paused ? 0 : image->cpu_ns - MIN(known_ns, image->cpu_ns),
		   image->undecoded_samples);
}

/* "outside" stands until an image is met that was sampled in another way. */
static void note_engine(struct pp_health *health, const struct pp_image *image)
{
	bool is_first = health->images++ == 0;

	if (pp_image_is_outside(image))
		health->engine = is_first ? "outside" : health->engine;
	else if (image->used_perf)
		health->engine = "perf";
	else if (image->is_nettrace && !g_str_equal(health->engine, "perf"))
		health->engine = "runtime";
	else if (g_str_equal(health->engine, "outside"))
		health->engine = "timer";
}

static void count_process(struct pp_health *health, const struct pp_profile_process *process)
{
	uint64_t recorded_ns = process->unwritten_ns;

	for (size_t i = 0; i < process->images->len; i++) {
		const struct pp_image *image = process->images->pdata[i];

		for (size_t counter = 0; counter < PP_COUNTERS; counter++)
			health->counters[counter] += image->counters[counter];
		if (image->is_damaged)
			count_damage(health, image);
		if (i + 1 == process->images->len)
			count_loss(health, &health->unwritten, image, process->unwritten_ns, 0);
		recorded_ns += image->cpu_ns;
		health->sampled_cpu_ns += image->sampled_cpu_ns;
		health->sampler_cpu_ns += image->sampler_cpu_ns;
		if (pp_image_is_outside(image)) {
			health->has_outside = true;
			health->recorder_cpu_ns += image->sampler_cpu_ns;
		}
		note_engine(health, image);
		health->lacks_early_pieces |= image->first_piece > 0;
	}
	health->processes++;
	health->unprofiled += !process->is_profiled;
	health->unfinished += process->images->len > 0 && !process->is_complete;
	health->cpu_ns += recorded_ns;
	health->unseen_cpu_ns += process->unseen_cpu_ns;
	health->unprofiled_cpu_ns += process->cpu_ns - MIN(recorded_ns, process->cpu_ns);
}

static int compare_unnamed(const void *one_entry, const void *other_entry)
{
	const struct pp_unnamed *one = one_entry, *other = other_entry;

	return PP_COMPARE(other->self.weight, one->self.weight)
		       ?: PP_COMPARE(other->amount.weight, one->amount.weight);
}

static void find_unnamed(struct pp_health *health, const struct pp_profile *profile)
{
	g_autofree uint32_t *keys = pp_function_keys(profile);
	uint32_t modules = profile->modules->len;
	bool has_any = false;

	for (size_t i = 0; i < profile->frames->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, keys[i]);

		keys[i] = function->is_unnamed ? MIN(function->module, modules) : PP_NONE;
		has_any |= function->is_unnamed;
	}
	if (!has_any)
		return;
	g_autofree struct pp_cost *costs = pp_totals_by_key(profile, NULL, keys, modules + 1);

	for (uint32_t key = 0; key <= modules; key++) {
		struct pp_unnamed unnamed = { key < modules ? key : PP_NONE, costs[key].total,
					      costs[key].self };

		if (unnamed.amount.samples > 0)
			g_array_append_val(health->unnamed, unnamed);
	}
	g_array_sort(health->unnamed, compare_unnamed);
}

static void count_unread(struct pp_health *health, const struct pp_profile *profile)
{
	g_autofree uint32_t *keys = pp_function_keys(profile);
	bool has_any = false;

	for (size_t i = 0; i < profile->frames->len; i++) {
		keys[i] = pp_profile_function(profile, keys[i])->is_unread ? 0 : PP_NONE;
		has_any |= keys[i] == 0;
	}
	g_autofree struct pp_cost *cost = has_any ? pp_totals_by_key(profile, NULL, keys, 1) : NULL;

	if (cost)
		health->unread = cost->total;
}

struct pp_health *pp_health_create(const struct pp_profile *profile)
{
	struct pp_health *health = g_new(struct pp_health, 1);

	*health = (struct pp_health){
		.engine = "timer",
		.unnamed = g_array_new(false, false, sizeof(struct pp_unnamed)),
	};
	count_samples(health, profile);
	for (size_t i = 0; i < profile->processes->len; i++)
		if (pp_profile_process(profile, i)->is_selected)
			count_process(health, pp_profile_process(profile, i));
	health->is_complete = health->unfinished == 0 && !profile->recording->is_damaged;
	find_unnamed(health, profile);
	count_unread(health, profile);
	return health;
}

void pp_health_destroy(struct pp_health *health)
{
	g_array_unref(health->unnamed);
	g_free(health);
}
