#include "preload/sampler/scan/adopt.h"

#include <sys/mman.h>

#include "format/text.h"
#include "preload/blocking/thread_pool.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/wake.h"
#include "preload/signal_safe/state/wall_schedule.h"

/* The kernel's PID_MAX_LIMIT. */
enum { TID_LIMIT = 1 << 22 };

static bool is_present(const struct pp_thread *thread)
{
	return thread->state != 0 && !(thread->state & PP_THREAD_ENDED);
}

/* Whether it has a block of its own, or may be about to: a new thread has used next to no CPU. */
static bool has_own_block(uint32_t tid)
{
	if (pp_threads.starting > 0 && pp_clock_ns(pp_thread_clock(tid)) < PP_MS_NS)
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
	if (tid == pp_process.pid || tid == pp_sampler_tid || has_own_block(tid))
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
	pp_threads.adopted++;
	/* If it comes with its own after this check, it finds this one and supersedes it. */
	if (has_own_block(tid)) {
		thread->state |= PP_THREAD_ENDING | PP_THREAD_SUPERSEDED | PP_THREAD_ENDED;
		return;
	}
	pp_engine_update(thread, pp_now_ns());
	pp_wall_observe_soon(thread);
}

/* The clock of a thread that does not exist is invalid. */
static bool is_gone(const struct pp_thread *thread)
{
	struct timespec time;

	return pp_sys(clock_gettime, pp_thread_clock(thread->tid), &time) == -EINVAL;
}

/* Asked twice, since the block may pass to another thread until it is tracked. */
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
	pp_sys(madvise, expected, TID_LIMIT / 8, MADV_DONTNEED);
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

bool pp_host_is_gone(int *status_ret)
{
	/* The second count shows that the first thread did not start another before it left. */
	if (pp_proc_threads_count() != 2 || !pp_proc_threads_first_is_gone(status_ret) ||
	    pp_proc_threads_count() != 2)
		return false;
	if (pp_threads.has_bare_exit)
		*status_ret = pp_threads.bare_exit_status;
	return true;
}

static void after_fork(void)
{
	expected = NULL;
}

const struct pp_component pp_component_adopt = { .sampler_after_fork = after_fork };
