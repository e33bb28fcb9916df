#include "preload/host/threads/lifetime.h"

#include <limits.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>
#include <time.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/sampler/wall/wall.h"

/* How much of a stack's stated size is not counted on: its top holds libc's thread data. */
enum { STACK_MARGIN = 8 << 10, SMALLEST_STACK = 16 << 10, LARGEST_MAIN_STACK = 1 << 30 };

PP_INTERPOSE(pthread_create);
PP_INTERPOSE(thrd_create);

static pthread_key_t exit_key;
static bool has_exit_key;

static void leave(struct pp_thread *thread)
{
	uint32_t state = atomic_fetch_or(&thread->state, PP_THREAD_ENDING);

	pp_self = NULL;
	pp_timer_stop(thread);
	/* If a handler could still land on the block, the sampler frees it once the thread is gone.
	 */
	if (!pp_altstack_remove()) {
		thread->state |= PP_THREAD_TRACKED;
		return;
	}
	thread->end_cpu_ns = thread->period_ns > 0 ? pp_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
	pp_timer_end_thread(thread, thread->end_cpu_ns);
	bool was_unsampled = (thread->period_ns > 0 && thread->source == PP_TRIGGER_NONE) ||
			     pp_timer_missed_ns(thread, thread->end_cpu_ns) > 0;

	if (!(state & PP_THREAD_TRACKED) && thread->samples_size == 0 && !pp_plan.is_wall &&
	    !was_unsampled) {
		pp_thread_release(thread);
		return;
	}
	thread->end_ns = pp_now_ns();
	thread->end_cpu_ns = thread->end_cpu_ns ?: pp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	pp_sys(SYS_prctl, PR_GET_NAME, thread->end_name);
	thread->state |= PP_THREAD_TRACKED | PP_THREAD_ENDED;
	pp_wall_look_soon(thread);
	pp_wake_for_flush();
}

/* Comes back in each round of destructors, so that the host's are sampled too. */
static void on_thread_exit(void *value)
{
	struct pp_thread *thread = pp_self;

	if (thread && (++thread->exit_rounds >= PTHREAD_DESTRUCTOR_ITERATIONS ||
		       pthread_setspecific(exit_key, value) != 0))
		leave(thread);
}

bool pp_lifetime_is_alone(void)
{
	PP_FOR_EACH_THREAD(thread) {
		if (thread != pp_self && thread->state && !(thread->state & PP_THREAD_ENDING))
			return false;
	}
	return pp_self && pp_threads_starting() == 0;
}

static long count_threads(const long *arguments __attribute__((unused)))
{
	return pp_proc_threads_count() ?: 2;
}

/* The sampler must not outlive the last of the host's threads. */
void pp_lifetime_exit_directly(int code)
{
	if (!pp_is_own_process())
		return;
	bool is_known = pp_self && pp_self->tid == pp_sys(SYS_gettid);

	if (is_known && pp_lifetime_is_alone() &&
	    pp_sampler_call((struct pp_job){ count_threads, { 0 } }) == 2) {
		pp_sampler_join(PP_DETACH_EXIT, (code & 0xff) << 8);
		return;
	}
	if (is_known)
		leave(pp_self);
	pp_scan_note_direct_exit(code);
}

static void make_exit_key(void)
{
	has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

/* A library's constructor may start threads before ours has run. */
static bool can_see_exits(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_exit_key);
	return has_exit_key;
}

static void publish(struct pp_thread *thread)
{
	pp_thread_publish(thread);
	pp_wall_look_soon(thread);
	if (thread->plan_number != pp_plan.number)
		pp_wake_for_flush();
}

/* A thread that is slow to get here can be found by the sampler first. Only one block may speak. */
static void disown_double(uint32_t tid)
{
	atomic_thread_fence(memory_order_seq_cst);
	if (pp_scan_adopted == 0)
		return;
	PP_FOR_EACH_THREAD(other) {
		if (other->is_adopted && other->tid == tid) {
			other->state |= PP_THREAD_ENDING | PP_THREAD_SUPERSEDED;
			pp_timer_stop(other);
			pp_altstack_remove();
			other->state |= PP_THREAD_ENDED;
		}
	}
}

static void enter(struct pp_thread *thread, uint64_t stack_end_avma, uint64_t stack_size)
{
	thread->tid = pp_sys(SYS_gettid);
	disown_double(thread->tid);
	thread->stack_end_avma = stack_end_avma;
	thread->stack_start_avma = stack_end_avma - (stack_size - PP_MIN(stack_size, STACK_MARGIN));
	pthread_setspecific(exit_key, thread);
	pp_altstack_install(thread);
	pp_self = thread;
	pp_masks_begin_emulation(thread->inherits_block);
	pp_timer_begin_thread(thread);
	publish(thread);
}

void pp_lifetime_start(const void *stack_top)
{
	struct pp_thread *thread = can_see_exits() ? pp_thread_claim() : NULL;
	uint64_t limit = pp_limit(RLIMIT_STACK);

	if (thread)
		enter(thread, (uintptr_t)stack_top, PP_MIN(limit, (uint64_t)LARGEST_MAIN_STACK));
}

void pp_lifetime_after_fork(void)
{
	struct pp_thread *thread = pp_threads_after_fork();

	if (thread && thread == pp_self) {
		thread->tid = pp_process.pid;
		publish(thread);
	} else if (thread) {
		enter(thread, 0, 0);
	}
}

void pp_lifetime_enter_late(void)
{
	struct pp_thread *thread =
		!pp_self && pp_is_active() && has_exit_key ? pp_thread_claim() : NULL;

	if (thread)
		enter(thread, (uintptr_t)pthread_self(), SMALLEST_STACK);
}

/* The host's routine is jumped to, so that no frame of ours lies under it. */
static void *run_thread(void *block)
{
	struct pp_thread *thread = block;

	enter(thread, (uintptr_t)pthread_self(), thread->stack_size);
	return thread->routine(thread->argument);
}

static struct pp_thread *prepare(const pthread_attr_t *attributes, void *routine, void *argument)
{
	bool is_wanted = pp_is_active() || (!pp_process.has_begun && pp_process_may_start());
	struct pp_thread *thread = is_wanted && can_see_exits() ? pp_thread_claim() : NULL;
	pthread_attr_t defaults;
	sigset_t mask;

	if (!thread)
		return NULL;
	if (!attributes)
		pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attributes ? attributes : &defaults, &thread->stack_size);
	thread->routine = routine;
	thread->argument = argument;
	thread->inherits_block =
		(!attributes || pthread_attr_getsigmask_np(attributes, &mask) != 0) &&
		pp_masks_for_new_thread();
	return thread;
}

PP_EXPORT int pthread_create(pthread_t *id_ret, const pthread_attr_t *attributes,
			     void *(*routine)(void *), void *argument)
{
	struct pp_thread *thread = prepare(attributes, routine, argument);

	if (!thread)
		return PP_REAL(pthread_create)(id_ret, attributes, routine, argument);
	int result = PP_REAL(pthread_create)(id_ret, attributes, run_thread, thread);

	if (result != 0)
		pp_thread_release(thread);
	return result;
}

static int run_c11_thread(void *block)
{
	struct pp_thread *thread = block;
	void *routine = thread->routine;

	enter(thread, (uintptr_t)pthread_self(), thread->stack_size);
	return ((thrd_start_t)routine)(thread->argument);
}

PP_EXPORT int thrd_create(thrd_t *id_ret, thrd_start_t routine, void *argument)
{
	struct pp_thread *thread = prepare(NULL, routine, argument);

	if (!thread)
		return PP_REAL(thrd_create)(id_ret, routine, argument);
	int result = PP_REAL(thrd_create)(id_ret, run_c11_thread, thread);

	if (result != thrd_success)
		pp_thread_release(thread);
	return result;
}
