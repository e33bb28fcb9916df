#include "preload/blocking/thread_pool.h"

#include "preload/blocking/lock.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/thread_table.h"

/* So many free blocks keep their pages. */
enum { WARM_BLOCKS = 64 };

/*
 * Anyone pushes. Only the lock's holder pops, so a block cannot leave and return under a pop (ABA).
 */
static struct pp_thread *_Atomic free_blocks;
static _Atomic uint32_t free_count;
static pp_lock_t claim_lock;

static void add_slot(struct pp_thread *thread)
{
	thread->slot = pp_threads.count;
	pp_threads.slots[thread->slot] = thread;
	pp_threads.count++;
}

static struct pp_thread *take_block(void)
{
	struct pp_thread *thread = free_blocks;

	while (thread && !atomic_compare_exchange_weak(&free_blocks, &thread, thread->next_free))
		continue;
	if (thread)
		free_count--;
	else if (pp_threads.count < PP_MAX_THREADS && (thread = pp_thread_map()))
		add_slot(thread);
	return thread;
}

struct pp_thread *pp_thread_claim(void)
{
	if (!pp_on_sampler())
		pp_lock(&claim_lock);
	else if (!pp_try_lock(&claim_lock))
		return NULL;
	struct pp_thread *thread = take_block();

	pp_unlock(&claim_lock);
	if (thread) {
		pp_thread_reset(thread);
		pp_threads.starting++;
	}
	return thread;
}

void pp_thread_release(struct pp_thread *thread)
{
	uint32_t state = atomic_exchange(&thread->state, 0);

	thread->tid = 0;
	if (state == 0)
		pp_threads.starting--;
	/* A thread that was never tracked has touched hardly any page. */
	if (free_count++ >= WARM_BLOCKS && (state & PP_THREAD_TRACKED))
		pp_thread_trim(thread);
	thread->next_free = free_blocks;
	while (!atomic_compare_exchange_weak(&free_blocks, &thread->next_free, thread))
		continue;
}

/* The other blocks are left mapped: touching them would cost a copy of each. */
static void after_fork(void)
{
	struct pp_thread *thread = pp_self;

	free_blocks = NULL;
	free_count = claim_lock = 0;
	pp_threads.count = pp_threads.starting = pp_threads.adopted = 0;
	pp_threads.has_bare_exit = false;
	if (!thread)
		return;
	const struct pp_thread old = *thread;

	pp_thread_reset(thread);
	add_slot(thread);
	pp_threads.starting = 1;
	thread->stack_start_avma = old.stack_start_avma;
	thread->stack_end_avma = old.stack_end_avma;
	thread->host.mask = old.host.mask;
	thread->host.altstack = old.host.altstack;
	thread->pthread = old.pthread;
	thread->mark = old.mark;
	thread->tasks = old.tasks;
	thread->is_signal_blocked = old.is_signal_blocked;
}

const struct pp_component pp_component_thread_pool = { .after_fork = after_fork };
