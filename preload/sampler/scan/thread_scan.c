#include "preload/sampler/scan/thread_scan.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/host/start/run.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/wall/wall.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/sample_buffer.h"

enum { TID_LIMIT = 1 << 22, NO_CODE = -1 };

#define NAME_INTERVAL_NS (200 * PP_MS_NS)

_Atomic uint32_t pp_scan_adopted;

static _Atomic int direct_exit_code = NO_CODE;

static void rename_thread(struct pp_thread *thread, const char *name)
{
	if (name[0] && strcmp(name, thread->watch.name) != 0) {
		pp_format(thread->watch.name, sizeof(thread->watch.name), "%s", name);
		pp_sinks_rename_thread(thread);
	}
}

void pp_thread_refresh_name(struct pp_thread *thread, uint64_t now_ns)
{
	char name[PP_THREAD_NAME_SIZE + 1];

	if (thread->state & PP_THREAD_ENDED) {
		rename_thread(thread, thread->end_name);
	} else if (now_ns >= thread->watch.named_ns + NAME_INTERVAL_NS) {
		long size = pp_proc_thread_read(thread->tid, "comm", name, sizeof(name));

		name[size > 0 ? size - 1 : 0] = 0;
		rename_thread(thread, name);
		thread->watch.named_ns = PP_MIN(now_ns, pp_now_ns());
	}
}

void pp_scan_retire(struct pp_thread *thread, uint64_t now_ns)
{
	uint64_t end_ns = thread->state & PP_THREAD_ENDED ? thread->end_ns : now_ns;

	thread->state |= PP_THREAD_ENDING;
	pp_thread_refresh_name(thread, now_ns);
	pp_samples_drain(thread);
	pp_engine_write_missed(thread, end_ns);
	pp_wall_flush(thread, end_ns);
	pp_engine_update(thread, now_ns);
	pp_engine_stop(thread);
	pp_wall_forget(thread);
	pp_sinks_end_thread(thread, end_ns);
	pp_scan_adopted -= thread->is_adopted;
	pp_thread_release(thread);
}

/* A thread that is left unwatched can release its own block, and so costs the sampler nothing. */
static bool watch_if_needed(struct pp_thread *thread)
{
	uint32_t state = thread->state;

	return (state & PP_THREAD_TRACKED) ||
	       (state == PP_THREAD_LIVE &&
		(thread->samples_size > 0 || pp_engine_needs_update(thread)) &&
		pp_thread_track(thread));
}

bool pp_scan_threads(uint64_t now_ns)
{
	bool has_samples = false;

	PP_FOR_EACH_THREAD(thread) {
		if (!watch_if_needed(thread))
			continue;
		if (thread->state & PP_THREAD_ENDED) {
			pp_scan_retire(thread, now_ns);
			continue;
		}
		if (thread->samples_size > 0) {
			pp_thread_refresh_name(thread, now_ns);
			has_samples |= pp_samples_drain(thread);
			if (thread->watch.wall.is_waiting)
				pp_wall_look_soon(thread);
		}
		if (!pp_plan.is_wall)
			pp_wall_forget(thread);
		pp_engine_update(thread, now_ns);
	}
	return has_samples;
}

void pp_scan_flush_threads(void)
{
	uint64_t now_ns = pp_now_ns();

	pp_scan_threads(now_ns);
	PP_FOR_EACH_THREAD(thread) {
		if (!(thread->state & PP_THREAD_TRACKED) &&
		    !(pp_plan.is_wall && pp_thread_track(thread)))
			continue;
		pp_wall_flush(thread, now_ns);
		if (thread->watch.known_in)
			pp_thread_refresh_name(thread, PP_NEVER);
	}
}

void pp_scan_write_missed(void)
{
	PP_FOR_EACH_THREAD(thread) {
		if (thread->state != 0)
			pp_engine_write_missed(thread, pp_now_ns());
	}
}

void pp_scan_detach(void)
{
	PP_FOR_EACH_THREAD(thread) {
		if (pp_thread_track(thread)) {
			pp_engine_stop(thread);
			pp_wall_forget(thread);
		}
	}
}

static bool is_present(const struct pp_thread *thread)
{
	return thread->state != 0 && !(thread->state & PP_THREAD_ENDED);
}

/* One that is about to announce itself has used next to no CPU. */
static bool is_announced(uint32_t tid)
{
	if (pp_threads_starting() > 0 && pp_clock_ns(pp_thread_clock(tid)) < PP_MS_NS)
		return true;
	PP_FOR_EACH_THREAD(thread) {
		if (thread->tid == tid && !thread->is_adopted)
			return true;
	}
	return false;
}

/* A bit for each thread that has not yet shown up in the listing. Few of its pages are touched. */
static uint8_t *expected;

static void visit_thread(const char *name, void *context __attribute__((unused)))
{
	uint32_t tid = pp_take_number(&name, 10) % TID_LIMIT;

	if (expected[tid / 8] & 1 << tid % 8) {
		expected[tid / 8] &= ~(1 << tid % 8);
		return;
	}
	if (tid == pp_process.pid || tid == pp_sampler_tid() || is_announced(tid))
		return;
	struct pp_thread *thread = pp_thread_claim();

	if (!thread)
		return;
	thread->tid = tid;
	thread->end_ns = thread->start_ns;
	thread->is_adopted = thread->needs_altstack = true;
	thread->plan_number = pp_plan.number - 1;
	pp_thread_publish(thread);
	pp_thread_track(thread);
	pp_scan_adopted++;
	/* If it announces itself after this check, it finds this block and disowns it. */
	if (is_announced(tid)) {
		thread->state |= PP_THREAD_ENDING | PP_THREAD_SUPERSEDED | PP_THREAD_ENDED;
		return;
	}
	pp_engine_update(thread, pp_now_ns());
	pp_wall_look_soon(thread);
}

static bool is_gone(const struct pp_thread *thread)
{
	struct timespec time;

	return pp_sys(SYS_clock_gettime, pp_thread_clock(thread->tid), &time) == -EINVAL;
}

static void retire_if_gone(struct pp_thread *thread, uint64_t now_ns)
{
	if (is_gone(thread) && pp_thread_track(thread) && is_gone(thread))
		pp_scan_retire(thread, now_ns);
}

static void compare_with_listing(uint64_t now_ns)
{
	if (!expected && !(expected = pp_map(TID_LIMIT / 8)))
		return;
	PP_FOR_EACH_THREAD(thread) {
		uint32_t tid = thread->tid % TID_LIMIT;

		if (is_present(thread))
			expected[tid / 8] |= 1 << tid % 8;
	}
	pp_proc_threads_list(visit_thread, NULL);
	PP_FOR_EACH_THREAD(thread) {
		uint32_t tid = thread->tid % TID_LIMIT;

		if (is_present(thread) && (expected[tid / 8] & 1 << tid % 8))
			retire_if_gone(thread, now_ns);
	}
	pp_sys(SYS_madvise, expected, TID_LIMIT / 8, MADV_DONTNEED);
}

void pp_adopt_threads(uint64_t now_ns)
{
	/* The sampler and the first thread are counted for as long as the process lives. */
	uint32_t known = 2, counted = pp_proc_threads_count();

	PP_FOR_EACH_THREAD(thread) {
		if (is_present(thread) && thread->is_adopted)
			retire_if_gone(thread, now_ns);
		known += is_present(thread) && thread->tid != pp_process.pid;
	}
	if (counted > 0 && counted != known)
		compare_with_listing(now_ns);
}

bool pp_scan_host_is_gone(int *status_ret)
{
	/* The second count makes sure that the first thread did not start another before it left.
	 */
	if (pp_proc_threads_count() != 2 || !pp_proc_threads_first_is_gone(status_ret) ||
	    pp_proc_threads_count() != 2)
		return false;
	if (direct_exit_code != NO_CODE)
		*status_ret = direct_exit_code << 8;
	return true;
}

bool pp_scan_saw_direct_exit(void)
{
	return direct_exit_code != NO_CODE;
}

void pp_scan_note_direct_exit(int code)
{
	direct_exit_code = code & 0xff;
	pp_wake_for_flush();
}

void pp_scan_after_fork(void)
{
	direct_exit_code = NO_CODE;
	expected = NULL;
	pp_scan_adopted = 0;
}
