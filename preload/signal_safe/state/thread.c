#include "preload/signal_safe/state/thread.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "unwind/hot.h"

enum { FRAMES_SIZE = PP_STACK_MAX_FRAMES * sizeof(uint64_t), GUARD_SIZE = PP_MOST_PAGE_BYTES };

__thread struct pp_thread *pp_self;

static size_t in_pages(size_t size)
{
	return (size + PP_LEAST_PAGE_BYTES - 1) & ~(size_t)(PP_LEAST_PAGE_BYTES - 1);
}

PP_HOT unsigned char *pp_thread_samples(struct pp_thread *thread)
{
	return thread->buffers + in_pages(pp_walk_size());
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

static size_t block_size(void)
{
	return GUARD_SIZE + PP_ALTSTACK_SIZE + in_pages(sizeof(struct pp_thread));
}

static size_t buffers_size(void)
{
	return in_pages(pp_walk_size()) + PP_SAMPLES_SIZE +
	       in_pages(3 * FRAMES_SIZE + pp_walk_size());
}

struct pp_thread *pp_thread_map(void)
{
	char *block = pp_map(block_size());

	if (!block)
		return NULL;
	pp_sys(mprotect, block, GUARD_SIZE, PROT_NONE);
	return (struct pp_thread *)(block + GUARD_SIZE + PP_ALTSTACK_SIZE);
}

bool pp_thread_map_buffers(struct pp_thread *thread)
{
	unsigned char *none = NULL, *buffers = thread->buffers ? NULL : pp_map(buffers_size());

	if (buffers && !atomic_compare_exchange_strong(&thread->buffers, &none, buffers))
		pp_unmap(buffers, buffers_size());
	return thread->buffers;
}

struct pp_extent pp_thread_block_extent(const struct pp_thread *thread)
{
	return (struct pp_extent){ (uintptr_t)thread - PP_ALTSTACK_SIZE - GUARD_SIZE,
				   block_size() };
}

struct pp_extent pp_thread_buffers_extent(const struct pp_thread *thread)
{
	uintptr_t start = (uintptr_t)thread->buffers;

	return (struct pp_extent){ start, start ? buffers_size() : 0 };
}

/* The slot is not even rewritten, since the sampler may be stepping through it. */
void pp_thread_reset(struct pp_thread *thread)
{
	size_t after_slot = offsetof(struct pp_thread, slot) + sizeof(thread->slot);
	unsigned char *buffers = thread->buffers;

	memset(thread, 0, offsetof(struct pp_thread, slot));
	memset((char *)thread + after_slot, 0, sizeof(*thread) - after_slot);
	thread->buffers = buffers;
	thread->timer_id = -1;
	thread->host.altstack.ss_flags = SS_DISABLE;
	thread->start_ns = pp_now_ns();
}

void pp_thread_trim(struct pp_thread *thread)
{
	pp_sys(madvise, (char *)thread - PP_ALTSTACK_SIZE, PP_ALTSTACK_SIZE, MADV_DONTNEED);
	if (thread->buffers)
		pp_sys(madvise, thread->buffers, buffers_size(), MADV_DONTNEED);
}
