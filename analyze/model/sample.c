#include "analyze/model/sample.h"

#include <string.h>

const char *pp_state_name(enum pp_state state)
{
	static const char *const names[] = { "external", "managed", "trapped", "unknown" };

	return names[state];
}

const char *pp_activity_name(enum pp_activity activity)
{
	static const char *const names[] = { "running", "runnable", "blocked", "unknown" };

	return names[activity];
}

const char *pp_cpu_mode_name(enum pp_cpu_mode mode)
{
	static const char *const names[] = { "user", "kernel", "user_or_kernel" };

	return names[mode];
}

/*
 * A merge sort that does not move what is already in place. Samples come nearly in order, and then
 * it takes linear time and touches little of `spare`, where g_array_sort would copy them all.
 */
static void merge_sort(struct pp_sample *samples, size_t count, struct pp_sample *spare)
{
	size_t middle = count / 2, start = middle;

	if (count < 2)
		return;
	merge_sort(samples, middle, spare);
	merge_sort(samples + middle, count - middle, spare);
	while (start > 0 && samples[start - 1].time_ns > samples[middle].time_ns)
		start--;
	memcpy(spare, samples + start, (middle - start) * sizeof(*spare));
	for (size_t left = 0, right = middle, out = start; left < middle - start; out++) {
		bool is_right = right < count && samples[right].time_ns < spare[left].time_ns;

		samples[out] = is_right ? samples[right++] : spare[left++];
	}
}

void pp_samples_sort(GArray *samples)
{
	g_autofree struct pp_sample *spare = g_new(struct pp_sample, samples->len / 2 + 1);

	merge_sort((void *)samples->data, samples->len, spare);
}

void pp_samples_lay_out(GArray *samples, size_t thread_count)
{
	g_autofree uint64_t *free_until_ns = g_new(uint64_t, thread_count);

	for (size_t i = 0; i < thread_count; i++)
		free_until_ns[i] = UINT64_MAX;
	for (size_t i = samples->len; i-- > 0;) {
		struct pp_sample *sample = &g_array_index(samples, struct pp_sample, i);

		sample->time_ns = MIN(sample->time_ns, free_until_ns[sample->thread]);
		free_until_ns[sample->thread] = pp_sample_start(sample);
	}
	pp_samples_sort(samples);
}
