#include "preload/signal_safe/base/memory.h"

#include <sys/mman.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/sys.h"

_Atomic bool pp_new_memory_is_locked;

/* MAP_STACK keeps transparent huge pages away, from Linux 6.7 on. */
void *pp_map(size_t size)
{
	/* The kernel does not fault in a locked mapping that cannot be accessed. */
	bool is_locked = pp_new_memory_is_locked;
	long result = pp_sys(mmap, 0, size, is_locked ? PROT_NONE : PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (result < 0 || !is_locked)
		return result < 0 ? NULL : (void *)result;
	pp_sys(munlock, result, size);
	if (pp_sys(mprotect, result, size, PROT_READ | PROT_WRITE) == 0)
		return (void *)result;
	pp_unmap((void *)result, size);
	return NULL;
}

void pp_unmap(void *memory, size_t size)
{
	pp_sys(munmap, memory, size);
}

static struct {
	_Atomic uint64_t avma, size;
} lasting[PP_MAX_LASTING_MAPPINGS];

void pp_lasting_memory_add(struct pp_extent extent)
{
	static atomic_uint count;
	unsigned index = count++;

	if (index >= PP_COUNT_OF(lasting))
		return;
	lasting[index].avma = extent.avma;
	lasting[index].size = extent.size;
}

struct pp_extent pp_lasting_memory(unsigned index)
{
	uint64_t size = lasting[index].size;

	return (struct pp_extent){ lasting[index].avma, size };
}

/*
 * Tests an address without touching it: rt_sigprocmask with an invalid "how" copies the mask first,
 * so it fails with EFAULT for a bad address and with EINVAL for a good one.
 */
bool pp_is_readable(uint64_t avma)
{
	return avma >= PP_LEAST_PAGE_BYTES &&
	       pp_sys(rt_sigprocmask, -1, avma & ~UINT64_C(7), 0, 8) == -EINVAL;
}

static bool is_readable_page(struct pp_readable_pages *known, uint64_t page_avma)
{
	if (!known || page_avma == 0)
		return pp_is_readable(page_avma);
	_Atomic uint64_t *place = &known->avmas[pp_random_from(page_avma) & (known->count - 1)];

	if (*place == page_avma)
		return true;
	if (!pp_is_readable(page_avma))
		return false;
	atomic_store_explicit(place, page_avma, memory_order_relaxed);
	return true;
}

bool pp_view_own_memory(void *context, uint64_t avma, struct pp_view *view_ret)
{
	const uint64_t page_mask = PP_LEAST_PAGE_BYTES - 1;
	uint64_t start_avma = avma & ~page_mask, end_avma = ((avma + 7) | page_mask) + 1;

	if (!is_readable_page(context, start_avma) ||
	    (end_avma - start_avma > PP_LEAST_PAGE_BYTES &&
	     !is_readable_page(context, end_avma - PP_LEAST_PAGE_BYTES)))
		return false;
	*view_ret = pp_view_in_place(start_avma, end_avma);
	return true;
}

const struct pp_target pp_own_memory = { .view = pp_view_own_memory };
