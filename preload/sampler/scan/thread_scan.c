#include "preload/sampler/scan/thread_scan.h"

#include "preload/blocking/thread_pool.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/record/queued.h"
#include "preload/sampler/record/sinks.h"
#include "preload/sampler/record/thread_log.h"
#include "preload/sampler/wall/wall.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/wall_schedule.h"

/* Those that were written just as it began to end, when it could not be tracked, lack its name. */
static void write_heap_samples(struct pp_thread *thread)
{
	pp_queued_write();
	PP_FOR_EACH_SINK(sink) {
		if (!sink->is_paused)
			pp_log_introduce(thread, sink);
	}
}

void pp_scan_retire(struct pp_thread *thread, uint64_t now_ns)
{
	uint64_t end_ns = thread->state & PP_THREAD_ENDED ? thread->end_ns : now_ns;

	thread->state |= PP_THREAD_ENDING;
	pp_log_name(thread, now_ns);
	pp_log_drain(thread);
	if (thread->has_heap_samples)
		write_heap_samples(thread);
	pp_engine_write_missed(thread, end_ns);
	pp_wall_flush(thread, end_ns);
	pp_engine_update(thread, now_ns);
	pp_engine_stop(thread);
	pp_wall_forget(thread);
	pp_log_end(thread, end_ns);
	pp_threads.adopted -= thread->is_adopted;
	pp_thread_release(thread);
}

/* A thread that is left untracked can release its own block, and so costs the sampler nothing. */
static bool track_if_needed(struct pp_thread *thread)
{
	uint32_t state = thread->state;

	return (state & PP_THREAD_TRACKED) ||
	       (state == PP_THREAD_LIVE &&
		(thread->samples_size > 0 || pp_engine_needs_update(thread)) &&
		pp_thread_track(thread));
}

static bool write_samples(struct pp_thread *thread, uint64_t now_ns)
{
	pp_log_name(thread, now_ns);
	bool has_samples = pp_log_drain(thread);

	if (pp_wall_is_waiting(thread))
		pp_wall_observe_soon(thread);
	return has_samples;
}

void pp_scan_samples(uint64_t now_ns)
{
	PP_FOR_EACH_THREAD(thread) {
		if (thread->samples_size > 0 && track_if_needed(thread))
			write_samples(thread, now_ns);
	}
}

bool pp_scan_threads(uint64_t now_ns)
{
	bool has_samples = false;

	PP_FOR_EACH_THREAD(thread) {
		if (!track_if_needed(thread))
			continue;
		if (thread->state & PP_THREAD_ENDED) {
			pp_scan_retire(thread, now_ns);
			continue;
		}
		if (thread->samples_size > 0)
			has_samples |= write_samples(thread, now_ns);
		if (!pp_plan.is_wall)
			pp_wall_forget(thread);
		pp_engine_update(thread, now_ns);
	}
	return has_samples;
}

static uint64_t observe(struct pp_thread *thread, uint64_t now_ns)
{
	if (!pp_thread_track(thread))
		return PP_NEVER;
	if (!(thread->state & PP_THREAD_ENDED))
		return pp_wall_observe(thread);
	pp_scan_retire(thread, now_ns);
	return PP_NEVER;
}

uint64_t pp_scan_wall(uint64_t now_ns)
{
	uint64_t next_ns = PP_NEVER;

	for (uint32_t slot = 0; slot < pp_threads.count; slot++) {
		uint64_t due_ns = pp_wall_due_ns[slot];

		if (due_ns <= now_ns) {
			uint64_t unchanged = PP_NEVER;

			/* The thread may ask for an observation while it gets one. */
			pp_wall_due_ns[slot] = PP_NEVER;
			due_ns = observe(pp_threads.slots[slot], now_ns);
			if (!atomic_compare_exchange_strong(&pp_wall_due_ns[slot], &unchanged,
							    due_ns))
				due_ns = now_ns + pp_wall_interval_ns();
		}
		next_ns = PP_MIN(next_ns, due_ns);
	}
	return next_ns;
}

void pp_scan_flush(void)
{
	uint64_t now_ns = pp_now_ns();

	pp_scan_threads(now_ns);
	PP_FOR_EACH_THREAD(thread) {
		if (!(thread->state & PP_THREAD_TRACKED) &&
		    !(pp_plan.is_wall && pp_thread_track(thread)))
			continue;
		pp_wall_flush(thread, now_ns);
		if (pp_thread_log(thread)->known_to)
			pp_log_name(thread, PP_NEVER);
	}
	pp_queued_write();
}

void pp_scan_write_missed(void)
{
	PP_FOR_EACH_THREAD(thread) {
		if (thread->state != 0)
			pp_engine_write_missed(thread, pp_now_ns());
	}
}

void pp_scan_stop_all(void)
{
	PP_FOR_EACH_THREAD(thread) {
		if (pp_thread_track(thread)) {
			pp_engine_stop(thread);
			pp_wall_forget(thread);
		}
	}
}
