#include "analyze/input/handover.h"

static char *key_of(const struct pp_image *image)
{
	g_autofree char *run = pp_run_of_file(image->path);

	return run ? g_strdup_printf("%u %s %s", image->pid, image->host_name, run) : NULL;
}

/* Returns how much of it lay in the range. One that spans the range stays at its end. */
static uint64_t clip(struct pp_sample *sample, uint64_t from_ns, uint64_t until_ns)
{
	uint64_t start_ns = MAX(pp_sample_start(sample), from_ns);
	uint64_t end_ns = MIN(sample->time_ns, until_ns);

	if (end_ns <= start_ns)
		return 0;
	sample->weight -= end_ns - start_ns;
	if (sample->time_ns <= until_ns)
		sample->time_ns = start_ns;
	return end_ns - start_ns;
}

static void leave_out(struct pp_image *image, uint64_t from_ns, uint64_t until_ns)
{
	struct pp_sample *samples = (void *)image->samples->data;
	size_t kept = 0;

	if (until_ns < image->start_ns || from_ns > image->last_ns)
		return;
	for (size_t i = 0; i < image->samples->len; i++) {
		uint64_t taken_ns = clip(&samples[i], from_ns, until_ns);

		if (samples[i].activity == PP_RUNNING) {
			image->sampled_cpu_ns -= MIN(taken_ns, image->sampled_cpu_ns);
			image->cpu_ns -= MIN(taken_ns, image->cpu_ns);
		}
		if (taken_ns == 0 || samples[i].weight > 0)
			samples[kept++] = samples[i];
	}
	g_array_set_size(image->samples, kept);
	pp_samples_sort(image->samples);
}

void pp_settle_handovers(struct pp_recording *recording)
{
	g_autoptr(GHashTable) outside = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							      (GDestroyNotify)g_ptr_array_unref);
	const GPtrArray *images = recording->images;

	for (size_t i = 0; i < images->len; i++) {
		char *key = pp_image_is_outside(images->pdata[i]) ? key_of(images->pdata[i]) : NULL;
		GPtrArray *alike = key ? g_hash_table_lookup(outside, key) : NULL;

		if (!key)
			continue;
		alike = alike ? g_ptr_array_ref(alike) : g_ptr_array_new();
		g_ptr_array_add(alike, images->pdata[i]);
		g_hash_table_insert(outside, key, alike);
	}
	for (size_t i = 0; i < images->len && g_hash_table_size(outside) > 0; i++) {
		const struct pp_image *image = images->pdata[i];
		g_autofree char *key =
			!pp_image_is_outside(image) && image->modes ? key_of(image) : NULL;
		const GPtrArray *alike = key ? g_hash_table_lookup(outside, key) : NULL;

		for (size_t j = 0; alike && j < alike->len; j++)
			leave_out(alike->pdata[j], image->first_ns, image->last_ns);
	}
}
