#include "preload/signal_safe/state/thread.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "unwind/hot.h"

enum { FRAMES_SIZE = PP_STACK_MAX_FRAMES * sizeof(uint64_t) };

__thread struct pp_thread *pp_self;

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

uint64_t *pp_thread_drained_frames(struct pp_thread *thread)
{
	return pp_thread_scratch_frames(thread) + PP_STACK_MAX_FRAMES;
}

uint64_t *pp_thread_latest_frames(struct pp_thread *thread)
{
	return pp_thread_drained_frames(thread) + PP_STACK_MAX_FRAMES;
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

struct pp_thread *pp_thread_map(void)
{
	size_t below = PP_PAGE_SIZE + PP_ALTSTACK_SIZE;
	char *block = pp_map(below + size_above_altstack());

	if (!block)
		return NULL;
	pp_sys(mprotect, block, PP_PAGE_SIZE, PROT_NONE);
	return (struct pp_thread *)(block + below);
}

/* The slot is not even rewritten, since the sampler may be stepping through it. */
void pp_thread_reset(struct pp_thread *thread)
{
	size_t after_slot = offsetof(struct pp_thread, slot) + sizeof(thread->slot);

	memset(thread, 0, offsetof(struct pp_thread, slot));
	memset((char *)thread + after_slot, 0,
	       sizeof(*thread) + sizeof(struct pp_walk) - after_slot);
	thread->timer_id = -1;
	thread->host_altstack.ss_flags = SS_DISABLE;
	thread->start_ns = pp_now_ns();
}

void pp_thread_trim(struct pp_thread *thread)
{
	pp_sys(madvise, pp_thread_altstack(thread).ss_sp, PP_ALTSTACK_SIZE, MADV_DONTNEED);
	pp_sys(madvise, (char *)thread + PP_PAGE_SIZE, size_above_altstack() - PP_PAGE_SIZE,
	       MADV_DONTNEED);
}
