#include "preload/sampler/wall/lock_waits.h"

#include <string.h>

#include "preload/sampler/proc/memory.h"
#include "preload/signal_safe/annotators/held_locks.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/host_signals.h"

/* A lock lies on both sides of its futex word, so one small read has all of it. */
static bool view_around(void *context __attribute__((unused)), uint64_t avma,
			struct pp_view *view_ret)
{
	static unsigned char bytes[256];
	uint64_t base_avma = avma - PP_MIN(avma % PP_LEAST_PAGE_BYTES, sizeof(bytes) / 2);

	*view_ret = (struct pp_view){ bytes, base_avma,
				      pp_proc_memory_read(base_avma, bytes, sizeof(bytes)) };
	return view_ret->size > 0;
}

/* The kernel gives the CPU clock of no thread but those of the caller's process. */
static uint32_t find_thread(void *context __attribute__((unused)), uint32_t tid)
{
	return pp_clock_ns(pp_thread_clock(tid)) != 0 ? tid : 0;
}

static const struct pp_target copied_memory = { .view = view_around };

const struct pp_lock_process pp_own_lock_process = { &copied_memory, find_thread, NULL };

uint32_t pp_lock_waits_watch(const struct pp_lock_wait *wait, bool is_news, uint64_t now_ns)
{
	bool is_ours = wait->holder.state == PP_HOLDER_THREAD;

	if (wait->lock.shape == PP_SHAPE_THREAD || !(is_ours || wait->holder.is_shared) ||
	    !pp_lock_wait_has_owner(wait))
		return 0;
	return pp_held_locks_watch(wait->lock, is_news, now_ns) && is_ours ? wait->holder.tid : 0;
}

struct held_search {
	const struct pp_target *target;
	uint32_t tid;
	uint64_t now_ns;
	uint64_t *frames;
	unsigned count;
};

static void search_held(void *argument)
{
	struct held_search *search = argument;

	search->count = pp_held_locks_find(&(struct pp_memory){ .target = search->target },
					   search->tid, search->now_ns, search->frames);
}

/* To read in place is several times as quick, but needs the guard against faults. */
static unsigned find_held(uint32_t tid, uint64_t now_ns, uint64_t *frames_ret)
{
	struct held_search search = { &pp_own_memory, tid, now_ns, frames_ret, 0 };

	if (!pp_held_locks_are_watched(now_ns))
		return 0;
	if (!pp_faults_are_caught || !pp_sampler_guard_run(search_held, &search)) {
		search.target = &copied_memory;
		search_held(&search);
	}
	return search.count;
}

void pp_lock_waits_annotate(uint32_t tid, const struct pp_lock_wait *wait, uint64_t now_ns,
			    struct pp_stream_sample *sample)
{
	static uint64_t frames[PP_STACK_MAX_FRAMES];
	uint32_t depth = sample->depth;

	if (depth == 0 || depth > PP_STACK_MAX_FRAMES - PP_WATCHED_LOCKS - PP_LOCK_WAIT_FRAMES)
		return;
	depth += find_held(tid, now_ns, frames + depth);
	depth += pp_lock_wait_frames(wait, frames + depth);
	if (depth == sample->depth)
		return;
	memcpy(frames, sample->frames, sample->depth * sizeof(*frames));
	sample->frames = frames;
	sample->depth = depth;
}
