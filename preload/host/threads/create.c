/* The interposed calls that create threads. Context: the program's threads. */
#include <threads.h>

#include "preload/blocking/thread_pool.h"
#include "preload/host/libc/eligible.h"
#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/sandbox/step_aside.h"
#include "preload/host/signals/masks.h"
#include "preload/host/threads/lifetime.h"
#include "preload/host/threads/noted_calls.h"
#include "preload/signal_safe/state/plan.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"

#if !__GLIBC_PREREQ(2, 32)
int pthread_attr_getsigmask_np(const pthread_attr_t *attributes, sigset_t *mask_ret);
#endif

PP_INTERPOSE(pthread_create);
PP_INTERPOSE_VERSION(thrd_create, "GLIBC_2.28");
PP_IMPORT(pthread_attr_getsigmask_np);
PP_IMPORT(pthread_attr_getstacksize);

static bool has_own_mask(const pthread_attr_t *attributes)
{
	sigset_t mask;

	return attributes && PP_HAS_REAL(pthread_attr_getsigmask_np) &&
	       PP_REAL(pthread_attr_getsigmask_np)(attributes, &mask) == 0;
}

/* The block for a new thread, or NULL if it is to be left alone. */
static struct pp_thread *prepare(const pthread_attr_t *attributes, void *routine, void *argument)
{
	pp_noted_calls_prepare(true);

	bool is_wanted = pp_is_active() || (!pp_process.has_begun && pp_process_may_start());
	struct pp_thread *thread = is_wanted ? pp_lifetime_claim() : NULL;
	pthread_attr_t defaults;

	if (!thread)
		return NULL;
	if (!attributes)
		pthread_attr_init(&defaults);
	PP_REAL(pthread_attr_getstacksize)
	(attributes ? attributes : &defaults, &thread->creation.stack_size);
	thread->creation.routine = routine;
	thread->creation.argument = argument;
	thread->creation.inherits_signal_blocked =
		!has_own_mask(attributes) && pp_masks_host_blocks_ours();
	thread->shortfall_ns = pp_plan_shortfall_ns(routine);
	return thread;
}

/* The host's routine is a tail call, so that no frame of ours lies under it. */
static void *run_thread(void *block)
{
	struct pp_thread *thread = block;

	pp_lifetime_enter(thread, thread->creation.stack_size);
	return thread->creation.routine(thread->creation.argument);
}

PP_EXPORT int pthread_create(pthread_t *id_ret, const pthread_attr_t *attributes,
			     void *(*routine)(void *), void *argument)
{
	struct pp_thread *thread = prepare(attributes, routine, argument);

	if (!thread)
		return PP_REAL(pthread_create)(id_ret, attributes, routine, argument);
	int result = PP_REAL(pthread_create)(id_ret, attributes, run_thread, thread);

	if (pp_step_aside_for_task(result)) {
		result = PP_REAL(pthread_create)(id_ret, attributes, run_thread, thread);
		pp_step_back();
	}

	if (result != 0)
		pp_thread_release(thread);
	return result;
}

static int run_c11_thread(void *block)
{
	struct pp_thread *thread = block;
	void *routine = thread->creation.routine;

	pp_lifetime_enter(thread, thread->creation.stack_size);
	return ((thrd_start_t)routine)(thread->creation.argument);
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
