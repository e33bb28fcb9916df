#include "preload/signal_safe/state/thread.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/sampler/main/sampler.h"
#include "unwind/hot.h"

enum { FRAMES_SIZE = PP_STACK_MAX_FRAMES * sizeof(uint64_t), WARM_BLOCKS = 64 };

__thread struct pp_thread *pp_self;
struct pp_thread *_Atomic pp_threads[PP_MAX_THREADS];
_Atomic uint32_t pp_thread_slots;

/* Anyone pushes. Only the lock's holder pops, so a block cannot leave and return under a pop. */
static struct pp_thread *_Atomic free_blocks;
static _Atomic uint32_t free_count, starting;
static pp_lock_t claim_lock;

static size_t in_pages(size_t size)
{
	return (size + PP_PAGE_SIZE - 1) & ~(size_t)(PP_PAGE_SIZE - 1);
}

PP_HOT unsigned char *pp_thread_samples(struct pp_thread *thread)
{
	return (unsigned char *)thread + in_pages(sizeof(*thread) + pp_walk_size());
}

PP_HOT uint64_t *pp_thread_scratch_frames(struct pp_thread *thread)
{
	return (uint64_t *)(pp_thread_samples(thread) + PP_SAMPLES_SIZE);
}

uint64_t *pp_thread_own_frames(struct pp_thread *thread)
{
	return pp_thread_scratch_frames(thread) + PP_STACK_MAX_FRAMES;
}

uint64_t *pp_thread_latest_frames(struct pp_thread *thread)
{
	return pp_thread_own_frames(thread) + PP_STACK_MAX_FRAMES;
}

struct pp_walk *pp_thread_blocked_walk(struct pp_thread *thread)
{
	return (struct pp_walk *)(pp_thread_latest_frames(thread) + PP_STACK_MAX_FRAMES);
}

static size_t size_above_altstack(void)
{
	return in_pages(sizeof(struct pp_thread) + pp_walk_size()) + PP_SAMPLES_SIZE +
	       in_pages(3 * FRAMES_SIZE + pp_walk_size());
}

static void add_slot(struct pp_thread *thread)
{
	thread->slot = pp_thread_slots;
	pp_threads[thread->slot] = thread;
	pp_thread_slots++;
}

static struct pp_thread *map_block(void)
{
	size_t below = PP_PAGE_SIZE + PP_ALTSTACK_SIZE;
	char *block =
		pp_thread_slots < PP_MAX_THREADS ? pp_map(below + size_above_altstack()) : NULL;

	if (!block)
		return NULL;
	pp_sys(SYS_mprotect, block, PP_PAGE_SIZE, PROT_NONE);
	add_slot((struct pp_thread *)(block + below));
	return (struct pp_thread *)(block + below);
}

/* The slot stays, since the sampler may be stepping through it. */
static void reset(struct pp_thread *thread)
{
	size_t after_slot = offsetof(struct pp_thread, slot) + sizeof(thread->slot);

	memset(thread, 0, offsetof(struct pp_thread, slot));
	memset((char *)thread + after_slot, 0,
	       sizeof(*thread) + sizeof(struct pp_walk) - after_slot);
	thread->timer_id = thread->watch.perf_fd = -1;
	thread->host_altstack.ss_flags = SS_DISABLE;
	thread->start_ns = pp_now_ns();
	starting++;
}

struct pp_thread *pp_thread_claim(void)
{
	if (!pp_on_sampler())
		pp_lock(&claim_lock);
	else if (!pp_try_lock(&claim_lock))
		return NULL;
	struct pp_thread *thread = free_blocks;

	while (thread && !atomic_compare_exchange_weak(&free_blocks, &thread, thread->next_free))
		continue;
	if (thread)
		free_count--;
	else
		thread = map_block();
	pp_unlock(&claim_lock);
	if (thread)
		reset(thread);
	return thread;
}

void pp_thread_publish(struct pp_thread *thread)
{
	thread->state = PP_THREAD_LIVE;
	starting--;
}

uint32_t pp_threads_starting(void)
{
	return starting;
}

void pp_thread_release(struct pp_thread *thread)
{
	uint32_t state = atomic_exchange(&thread->state, 0);

	thread->tid = 0;
	if (state == 0)
		starting--;
	if (free_count++ >= WARM_BLOCKS && (state & PP_THREAD_TRACKED)) {
		pp_sys(SYS_madvise, pp_thread_altstack(thread), PP_ALTSTACK_SIZE, MADV_DONTNEED);
		pp_sys(SYS_madvise, (char *)thread + PP_PAGE_SIZE,
		       size_above_altstack() - PP_PAGE_SIZE, MADV_DONTNEED);
	}
	thread->next_free = free_blocks;
	while (!atomic_compare_exchange_weak(&free_blocks, &thread->next_free, thread))
		continue;
}

bool pp_thread_track(struct pp_thread *thread)
{
	uint32_t state = thread->state;

	if (state == PP_THREAD_LIVE &&
	    atomic_compare_exchange_strong(&thread->state, &state,
					   PP_THREAD_LIVE | PP_THREAD_TRACKED))
		return true;
	return state & PP_THREAD_TRACKED;
}

/* The other blocks are left mapped: touching them would cost a copy of each. */
struct pp_thread *pp_threads_after_fork(void)
{
	struct pp_thread *thread = pp_self;

	free_blocks = NULL;
	pp_thread_slots = free_count = starting = claim_lock = 0;
	if (!thread)
		return pp_thread_claim();
	const struct pp_thread old = *thread;

	reset(thread);
	add_slot(thread);
	thread->stack_start_avma = old.stack_start_avma;
	thread->stack_end_avma = old.stack_end_avma;
	thread->host_altstack = old.host_altstack;
	thread->mark = old.mark;
	thread->tasks = old.tasks;
	thread->is_signal_blocked = old.is_signal_blocked;
	return thread;
}
