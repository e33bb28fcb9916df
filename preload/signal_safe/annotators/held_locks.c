#include "preload/signal_safe/annotators/held_locks.h"

#include "locks/owner.h"
#include "preload/signal_safe/capture/annotate.h"

/* Well over the longest gap between two observations of a waiter. */
#define WATCH_NS (2 * PP_SECOND_NS)

/* A handler may pair a frame with another's time. It then only looks at a lock in vain. */
static struct watched_lock {
	_Atomic uint64_t frame, until_ns;
} watched[PP_WATCHED_LOCKS];
static _Atomic uint64_t last_until_ns;

bool pp_held_locks_are_watched(uint64_t now_ns)
{
	return now_ns < last_until_ns;
}

unsigned pp_held_locks_find(struct pp_memory *memory, uint32_t tid, uint64_t now_ns,
			    uint64_t frames_ret[PP_WATCHED_LOCKS])
{
	unsigned count = 0;

	for (size_t i = 0; i < PP_WATCHED_LOCKS; i++) {
		uint64_t frame = watched[i].frame;

		if (now_ns < watched[i].until_ns &&
		    pp_lock_owner(memory, pp_lock_frame_place(frame)) == tid)
			frames_ret[count++] = frame;
	}
	return count;
}

/* The sampler marks a blocked thread itself, with the lock that it waits for. */
static void annotate(struct pp_annotation *annotation)
{
	const struct pp_stream_sample *sample = annotation->sample;
	uint64_t frames[PP_WATCHED_LOCKS];

	if (sample->activity == PP_BLOCKED || !pp_held_locks_are_watched(sample->time_ns))
		return;
	unsigned count = pp_held_locks_find(
		&annotation->memory, pp_annotated_thread(annotation)->tid, sample->time_ns, frames);

	if (count > 0)
		pp_annotation_pass(annotation, UINT32_MAX);
	for (unsigned i = 0; i < count; i++)
		pp_annotation_add(annotation, frames[i]);
}

bool pp_held_locks_watch(struct pp_lock_place lock, bool may_displace, uint64_t now_ns)
{
	lock.futex_offset = 0;

	uint64_t frame = pp_lock_frame(PP_ANNOTATION_LOCK_HELD, lock);
	struct watched_lock *entry = watched;

	for (size_t i = 1; i < PP_WATCHED_LOCKS && entry->frame != frame; i++)
		if (watched[i].frame == frame || watched[i].until_ns < entry->until_ns)
			entry = &watched[i];
	bool is_new = entry->frame != frame || now_ns >= entry->until_ns;

	if (is_new && now_ns < entry->until_ns && !may_displace)
		return false;
	entry->frame = frame;
	entry->until_ns = now_ns + WATCH_NS;
	last_until_ns = now_ns + WATCH_NS;
	pp_annotator_enable(PP_ANNOTATOR_LOCKS, annotate);
	return is_new;
}
