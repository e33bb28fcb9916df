/*
 * The buffer is filled from its start, and the sampler rewinds it whenever it has read all, so few
 * pages are ever touched. Bit 0 of its size is set while the handler writes, and stops a rewind.
 */
#include "preload/signal_safe/state/sample_buffer.h"

#include "preload/sampler/main/sampler.h"
#include "preload/sampler/record/sink.h"
#include "preload/signal_safe/state/record_queue.h"
#include "unwind/hot.h"

enum { WRITING = 1 };

struct entry {
	uint64_t time_ns, weight_ns;
	uint16_t shared, depth, flags;
	uint8_t stop, mark;
	uint64_t frames[];
};

static uint32_t entry_size(uint32_t depth, uint32_t shared)
{
	return sizeof(struct entry) + (depth - shared) * sizeof(uint64_t);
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
	uint32_t end = start + entry_size(sample->depth, shared);

	if (end > PP_SAMPLES_SIZE) {
		thread->samples_size = start;
		pp_counter_add(PP_COUNT_LOST_SAMPLES, 1);
		pp_counter_add(PP_COUNT_LOST_NS, sample->weight);
		return false;
	}
	struct entry *entry = (struct entry *)(pp_thread_samples(thread) + start);

	*entry = (struct entry){ sample->time_ns, sample->weight, shared,      sample->depth,
				 sample->flags,	  sample->stop,	  sample->mark };
	for (uint32_t i = shared; i < sample->depth; i++)
		((volatile uint64_t *)entry->frames)[i - shared] = sample->frames[i];
	atomic_store_explicit(&thread->samples_size, end, memory_order_release);
	if (start < PP_SAMPLES_SIZE / 4 && end >= PP_SAMPLES_SIZE / 4)
		pp_wake_now();
	return true;
}

/* At least `shared` frames are known to equal the latest sample's. */
static void write_sample(struct pp_thread *thread, const struct pp_stream_sample *sample,
			 uint32_t shared)
{
	struct pp_stream_sample *latest = &thread->watch.latest;
	uint64_t *frames = pp_thread_latest_frames(thread);

	while (shared < sample->depth && shared < latest->depth &&
	       frames[shared] == sample->frames[shared])
		shared++;
	for (uint32_t i = shared; i < sample->depth; i++)
		frames[i] = sample->frames[i];
	*latest = *sample;
	latest->frames = frames;
	latest->tid = thread->tid;
	pp_sinks_put_sample(thread, latest, shared);
}

void pp_samples_write(struct pp_thread *thread, const struct pp_stream_sample *sample)
{
	write_sample(thread, sample, 0);
	thread->watch.is_latest_own = false;
}

void pp_samples_write_unseen(struct pp_thread *thread, enum pp_activity activity, uint64_t time_ns,
			     uint64_t weight_ns)
{
	pp_samples_write(thread, &(struct pp_stream_sample){ .time_ns = time_ns,
							     .weight = weight_ns,
							     .stop = PP_STOP_UNSEEN,
							     .activity = activity });
}

static void write_entry(struct pp_thread *thread, const struct entry *entry)
{
	struct pp_watch *watch = &thread->watch;
	uint64_t *frames = pp_thread_own_frames(thread);

	for (uint32_t i = entry->shared; i < entry->depth; i++)
		frames[i] = entry->frames[i - entry->shared];
	write_sample(thread,
		     &(struct pp_stream_sample){ .time_ns = entry->time_ns,
						 .weight = entry->weight_ns,
						 .frames = frames,
						 .depth = entry->depth,
						 .flags = entry->flags,
						 .stop = entry->stop,
						 .mark = entry->mark },
		     watch->is_latest_own ? entry->shared : 0);
	watch->is_latest_own = true;
	watch->sampled_ns = entry->time_ns;
	watch->weight_ns += entry->weight_ns;
	if (!(entry->flags & PP_SAMPLE_FROM_PERF) && entry->stop != PP_STOP_UNSEEN)
		watch->timer_gap_ns = PP_MAX(watch->timer_gap_ns, entry->weight_ns);
}

bool pp_samples_drain(struct pp_thread *thread)
{
	uint32_t size = thread->samples_size, *done = &thread->watch.drained_size;
	bool has_any = *done < (size & ~WRITING);

	while (size > 0) {
		while (*done < (size & ~WRITING)) {
			const struct entry *entry =
				(const void *)(pp_thread_samples(thread) + *done);

			write_entry(thread, entry);
			*done += entry_size(entry->depth, entry->shared);
		}
		if (size & WRITING)
			break;
		if (atomic_compare_exchange_strong(&thread->samples_size, &size, 0))
			size = *done = 0;
	}
	return has_any;
}
