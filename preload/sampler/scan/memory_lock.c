#include "preload/sampler/scan/memory_lock.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/blocking/sys.h"
#include "preload/sampler/proc/mappings.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"
#include "unwind/elf/loaded_elf.h"

static void keep_if_sooner(struct pp_extent *soonest, struct pp_extent extent, uint64_t avma)
{
	extent.size += -extent.size % pp_process.page_size;
	if (extent.size > 0 && extent.avma + extent.size > avma && extent.avma < soonest->avma)
		*soonest = extent;
}

/* The lowest of our mappings that ends after `avma`; or an empty one at the top of memory. */
static struct pp_extent next_of_ours(uint64_t avma)
{
	struct pp_extent soonest = { UINT64_MAX, 0 };
	struct pp_loaded_object library;

	if (pp_loader_find((uintptr_t)&pp_process, &library))
		keep_if_sooner(
			&soonest,
			(struct pp_extent){ library.start_avma,
					    (library.end_avma & -(uint64_t)pp_process.page_size) -
						    library.start_avma },
			avma);
	keep_if_sooner(&soonest,
		       (struct pp_extent){ (uintptr_t)pp_sampler_stack, PP_SAMPLER_STACK_SIZE },
		       avma);
	for (unsigned i = 0; i < PP_MAX_LASTING_MAPPINGS; i++)
		keep_if_sooner(&soonest, pp_lasting_memory(i), avma);
	PP_FOR_EACH_THREAD(thread) {
		keep_if_sooner(&soonest, pp_thread_block_extent(thread), avma);
		keep_if_sooner(&soonest, pp_thread_buffers_extent(thread), avma);
	}
	return soonest;
}

void pp_unlock_own_memory(void)
{
	for (struct pp_extent ours = next_of_ours(0); ours.size > 0;
	     ours = next_of_ours(ours.avma + ours.size))
		pp_sys(munlock, ours.avma, ours.size);
}

struct locking {
	uint64_t total_bytes;
	unsigned flags;
	bool only_counts;
};

/* The kernel merges neighbouring mappings, so ours may lie within one of the host's. */
static bool lock_mapping(const struct pp_mapped *mapped, void *context)
{
	struct locking *locking = context;

	for (uint64_t avma = mapped->start_avma; avma < mapped->end_avma;) {
		struct pp_extent ours = next_of_ours(avma);
		uint64_t size = PP_MAX(PP_MIN(ours.avma, mapped->end_avma), avma) - avma;

		locking->total_bytes += size;
		/* As in mlockall, what cannot be faulted in is no failure. */
		if (size > 0 && !locking->only_counts)
			pp_sys(mlock2, avma, size, locking->flags);
		avma = ours.avma + ours.size;
	}
	return true;
}

bool pp_lock_hosts_memory(bool is_on_fault)
{
	struct locking locking = { .flags = is_on_fault ? MLOCK_ONFAULT : 0, .only_counts = true };

	pp_mappings_visit(lock_mapping, &locking);
	if (locking.total_bytes == 0 || locking.total_bytes > pp_limit(RLIMIT_MEMLOCK) ||
	    pp_sys(mlock2, 0, 0, 0) != 0)
		return false;
	locking.only_counts = false;
	pp_mappings_visit(lock_mapping, &locking);
	return true;
}
