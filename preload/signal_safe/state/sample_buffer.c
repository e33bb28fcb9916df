/*
 * The buffer is filled from its start, and the sampler rewinds it whenever it has read all, so few
 * pages are ever touched. Bit 0 of its size is set while the thread writes, and stops a rewind.
 */
#include "preload/signal_safe/state/sample_buffer.h"

#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/wake.h"
#include "unwind/hot.h"

enum { WRITING = 1 };

struct stored_sample {
	uint64_t time_ns, weight;
	uint16_t shared, depth, flags;
	uint8_t stop : 4, mark : 2, activity : 2;
	uint64_t frames[]; /* those after the shared ones */
};

static uint32_t stored_size(uint32_t depth, uint32_t shared)
{
	return sizeof(struct stored_sample) + (depth - shared) * sizeof(uint64_t);
}

PP_HOT void pp_samples_prefetch(struct pp_thread *thread)
{
	uint32_t size = atomic_load_explicit(&thread->samples_size, memory_order_relaxed);

	pp_prefetch(pp_thread_samples(thread) + size, 2 * PP_CACHE_LINE_BYTES);
}

PP_HOT bool pp_samples_store(struct pp_thread *thread, const struct pp_stream_sample *sample,
			     uint32_t shared)
{
	uint32_t start = atomic_fetch_add(&thread->samples_size, WRITING);
	uint32_t end = start + stored_size(sample->depth, shared);

	if (end > PP_SAMPLES_SIZE) {
		thread->samples_size = start;
		pp_counter_add(PP_COUNT_LOST_SAMPLES, 1);
		pp_counter_add(PP_COUNT_LOST_NS, sample->weight);
		return false;
	}
	struct stored_sample *stored = (void *)(pp_thread_samples(thread) + start);

	*stored = (struct stored_sample){ .time_ns = sample->time_ns,
					  .weight = sample->weight,
					  .shared = shared,
					  .depth = sample->depth,
					  .flags = sample->flags,
					  .stop = sample->stop,
					  .mark = sample->mark,
					  .activity = sample->activity };
	/* Volatile, so that the compiler makes no call to memcpy, which would be a cold page. */
	for (uint32_t i = shared; i < sample->depth; i++)
		((volatile uint64_t *)stored->frames)[i - shared] = sample->frames[i];
	atomic_store_explicit(&thread->samples_size, end, memory_order_release);
	if (start < PP_SAMPLES_SIZE / 4 && end >= PP_SAMPLES_SIZE / 4)
		pp_wake_now();
	pp_wake_for_sample(sample->weight);
	return true;
}

static void hand_over(struct pp_thread *thread, const struct stored_sample *stored,
		      pp_sample_fn *take)
{
	uint64_t *frames = pp_thread_drained_frames(thread);
	const struct pp_stream_sample sample = {
		.time_ns = stored->time_ns,
		.weight = stored->weight,
		.frames = frames,
		.depth = stored->depth,
		.flags = stored->flags,
		.stop = stored->stop,
		.mark = stored->mark,
		.activity = stored->activity,
	};

	for (uint32_t i = stored->shared; i < stored->depth; i++)
		frames[i] = stored->frames[i - stored->shared];
	take(thread, &sample, stored->shared);
}

bool pp_samples_drain(struct pp_thread *thread, pp_sample_fn *take)
{
	uint32_t size = thread->samples_size, *done = &thread->drained_size;
	bool has_any = *done < (size & ~WRITING);

	while (size > 0) {
		while (*done < (size & ~WRITING)) {
			const struct stored_sample *stored =
				(const void *)(pp_thread_samples(thread) + *done);

			hand_over(thread, stored, take);
			*done += stored_size(stored->depth, stored->shared);
		}
		if (size & WRITING)
			break;
		/* If this fails, more has come, and `size` is the new size. */
		if (atomic_compare_exchange_strong(&thread->samples_size, &size, 0))
			size = *done = 0;
	}
	return has_any;
}
