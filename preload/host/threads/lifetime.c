#include "preload/host/threads/lifetime.h"

#include <limits.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "preload/blocking/mailbox.h"
#include "preload/blocking/sys.h"
#include "preload/blocking/thread_pool.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/signals/altstack.h"
#include "preload/host/signals/masks.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/capture/capture.h"
#include "preload/signal_safe/pure/weight.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/own_waits.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/timer.h"
#include "preload/signal_safe/state/wake.h"
#include "preload/signal_safe/state/wall_schedule.h"

/* How much of a stack's stated size is not counted on: its top holds libc's thread data. */
enum { STACK_MARGIN = 8 << 10, SMALLEST_STACK = 16 << 10, LARGEST_MAIN_STACK = 1 << 30 };

PP_IMPORT(pthread_key_create);
PP_IMPORT(pthread_once);
PP_IMPORT(pthread_setspecific);

/* The destructor of this key is how a thread's end is seen. */
static pthread_key_t exit_key;
static bool has_exit_key;

static void leave(struct pp_thread *thread)
{
	bool is_tracked = pp_thread_begin_ending(thread);

	pp_self = NULL;
	pp_timer_stop(thread);
	pp_capture_system_time(thread);
	/* It is running on the block's alternate stack. The sampler frees that once it is gone. */
	if (!pp_altstack_remove(thread)) {
		thread->state |= PP_THREAD_TRACKED;
		return;
	}
	thread->end_cpu_ns = thread->period_ns > 0 ? pp_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
	pp_timer_end_thread(thread, thread->end_cpu_ns);

	bool was_unsampled = (thread->period_ns > 0 && thread->trigger == PP_TRIGGER_NONE) ||
			     pp_timer_missed_ns(thread, thread->end_cpu_ns) > 0 ||
			     thread->capture.carried_ns > 0;

	/* With nothing to write, the sampler need never hear of it. */
	if (!is_tracked && thread->samples_size == 0 && !thread->has_heap_samples &&
	    !pp_plan.is_wall && !was_unsampled) {
		pp_thread_release(thread);
		return;
	}
	if (pp_plan.is_wall)
		pp_own_waits_look(thread, false);
	thread->end_ns = pp_now_ns();
	thread->end_cpu_ns = thread->end_cpu_ns ?: pp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	pp_sys(prctl, PR_GET_NAME, thread->end_name);
	thread->state |= PP_THREAD_TRACKED | PP_THREAD_ENDED;
	pp_wall_observe_soon(thread);
	pp_wake_for_flush();
}

/* Comes back in each round of destructors, so that the host's are sampled too. */
static void on_thread_exit(void *value)
{
	struct pp_thread *thread = pp_self;

	if (thread && (++thread->creation.exit_rounds >= PTHREAD_DESTRUCTOR_ITERATIONS ||
		       PP_REAL(pthread_setspecific)(exit_key, value) != 0))
		leave(thread);
}

/* The sampler must not outlive the last of the host's threads. */
void pp_lifetime_exit_directly(int code)
{
	if (!pp_is_own_process())
		return;
	bool is_known = pp_self && pp_self->tid == pp_sys(gettid);

	if (is_known && pp_thread_is_alone()) {
		long count = pp_sampler_call((struct pp_job){ .run = pp_job_count_threads });

		if (count == 0 || count == 2) {
			pp_sampler_join(PP_DETACH_EXIT, pp_exit_status(code));
			return;
		}
	}
	if (is_known)
		leave(pp_self);
	pp_threads.bare_exit_status = pp_exit_status(code);
	pp_threads.has_bare_exit = true;
	pp_wake_for_flush();
}

/*
 * The key's value only has to be set. It is the thread's function, which libc would have had in the
 * thread's descriptor, were that not wrapped: unwind/step/link_search.c looks for it there.
 */
static void watch_for_exit(struct pp_thread *thread)
{
	thread->pthread = pthread_self();
	if (has_exit_key)
		PP_REAL(pthread_setspecific)(exit_key, (void *)thread->creation.routine ?: thread);
}

/* The first thread has been entered already if the program has only now loaded libpthread. */
static void make_exit_key(void)
{
	has_exit_key = PP_REAL(pthread_key_create)(&exit_key, on_thread_exit) == 0;
	if (pp_self)
		watch_for_exit(pp_self);
}

/* A library's constructor may start threads before ours has run. */
struct pp_thread *pp_lifetime_claim(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	/* Without libpthread there is one thread, and it ends with the process. */
	if (!PP_FIND_REAL(pthread_once))
		return pp_thread_claim();
	PP_REAL(pthread_once)(&once, make_exit_key);
	return has_exit_key ? pp_thread_claim() : NULL;
}

static void publish(struct pp_thread *thread)
{
	pp_thread_publish(thread);
	pp_wall_observe_soon(thread);
	if (thread->plan_number != pp_plan.number)
		pp_wake_for_flush();
}

/* A thread that is slow to get here can be adopted first. Only one block may write for it. */
static void supersede_adopted(uint32_t tid)
{
	atomic_thread_fence(memory_order_seq_cst);
	if (pp_threads.adopted == 0)
		return;
	PP_FOR_EACH_THREAD(other) {
		if (other->is_adopted && other->tid == tid) {
			other->state |= PP_THREAD_ENDING | PP_THREAD_SUPERSEDED;
			pp_timer_stop(other);
			other->state |= PP_THREAD_ENDED;
		}
	}
}

static void enter(struct pp_thread *thread, uint64_t stack_end_avma, uint64_t stack_size)
{
	thread->tid = pp_sys(gettid);
	/* First, since it takes over from the block that the thread had if it was adopted. */
	pp_altstack_install(thread);
	supersede_adopted(thread->tid);
	thread->stack_end_avma = stack_end_avma;
	thread->stack_start_avma = stack_end_avma - (stack_size - PP_MIN(stack_size, STACK_MARGIN));
	watch_for_exit(thread);
	pp_self = thread;
	pp_masks_begin_emulation(thread->creation.inherits_signal_blocked);
	pp_timer_begin_thread(thread);
	publish(thread);
}

/* glibc puts a thread's control block, which pthread_self points to, just above its stack. */
void pp_lifetime_enter(struct pp_thread *thread, size_t stack_size)
{
	enter(thread, (uintptr_t)pthread_self(), stack_size);
}

void pp_lifetime_enter_child(void)
{
	struct pp_thread *thread = pp_self;

	if (thread) {
		thread->tid = pp_process.pid;
		publish(thread);
	} else if ((thread = pp_thread_claim())) {
		enter(thread, 0, 0);
	}
}

void pp_lifetime_enter_late(void)
{
	struct pp_thread *thread = !pp_self && pp_is_active() ? pp_lifetime_claim() : NULL;

	if (thread)
		pp_lifetime_enter(thread, SMALLEST_STACK);
}

static void enter_first_thread(void)
{
	struct pp_thread *thread = pp_lifetime_claim();
	uint64_t limit = pp_limit(RLIMIT_STACK);

	if (!thread)
		return;
	/* Now, since a filter that we do not see may forbid mmap by the first sample. */
	pp_thread_map_buffers(thread);
	enter(thread, pp_process.stack_top_avma, PP_MIN(limit, (uint64_t)LARGEST_MAIN_STACK));
}

const struct pp_component pp_component_lifetime = { .start = enter_first_thread };
