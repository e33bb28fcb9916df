#include "analyze/model/image_repeats.h"

/*
 * Simultaneous captures hold the same samples. A long wait differs: each capture has the part of it
 * that fell within that capture, so the overlap with the wait before is taken off.
 */
static void drop_repeated_samples(struct pp_image *image)
{
	g_autofree struct pp_sample *last = g_new0(struct pp_sample, image->threads->len);
	g_autofree struct pp_sample *last_wait = g_new0(struct pp_sample, image->threads->len);
	size_t count = 0;

	for (size_t i = 0; i < image->samples->len; i++) {
		struct pp_sample sample = g_array_index(image->samples, struct pp_sample, i);
		struct pp_sample *before = &last[sample.thread], *wait = &last_wait[sample.thread];

		if (sample.flags & PP_SAMPLE_OPEN) {
			uint64_t start_ns = MAX(pp_sample_start(&sample), pp_sample_start(wait));
			uint64_t shared_ns = wait->time_ns - MIN(start_ns, wait->time_ns);

			*wait = sample;
			sample.weight -= shared_ns;
			if (shared_ns > 0 && sample.weight == 0)
				continue;
		} else if (sample.time_ns == before->time_ns && sample.stack == before->stack &&
			   sample.activity == before->activity) {
			continue;
		}
		*before = sample;
		g_array_index(image->samples, struct pp_sample, count++) = sample;
	}
	g_array_set_size(image->samples, count);
}

/* They hold the same events too, with the same times and bytes. */
static void drop_repeated_events(GArray *events)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							   (GDestroyNotify)g_bytes_unref, NULL);
	size_t count = 0;

	for (size_t i = 0; i < events->len; i++) {
		struct pp_image_event event = g_array_index(events, struct pp_image_event, i);

		if (count > 0 && g_array_index(events, struct pp_image_event, count - 1).time_ns !=
					 event.time_ns)
			g_hash_table_remove_all(seen);
		if (g_hash_table_add(seen, g_bytes_new_static(event.bytes.data, event.bytes.size)))
			g_array_index(events, struct pp_image_event, count++) = event;
	}
	g_array_set_size(events, count);
}

void pp_image_drop_repeats(struct pp_image *image)
{
	drop_repeated_samples(image);
	drop_repeated_events(image->events);
}
