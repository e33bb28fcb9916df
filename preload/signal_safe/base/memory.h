/* Memory from the kernel, and reading memory that may not be there. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_MEMORY_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_MEMORY_H

#include "format/common.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/memory/target.h"

/* The host has called mlockall(MCL_FUTURE). Our memory must not use up its RLIMIT_MEMLOCK. */
extern _Atomic bool pp_new_memory_is_locked;

/* Zeroed private memory, or NULL. */
void *pp_map(size_t size);
void pp_unmap(void *memory, size_t size);

enum { PP_MAX_LASTING_MAPPINGS = 32 };

/* List a large mapping that stays for good, so that mlockall leaves it out. */
void pp_lasting_memory_add(struct pp_extent extent);

/* The one at `index`, which may be empty. */
struct pp_extent pp_lasting_memory(unsigned index);

/* Costs a system call, and never faults. */
bool pp_is_readable(uint64_t avma);

/* A view of this process's own memory, which the caller knows to be readable. */
static inline struct pp_view pp_view_in_place(uint64_t start_avma, uint64_t end_avma)
{
	return (struct pp_view){ (const unsigned char *)start_avma, start_avma,
				 end_avma - start_avma };
}

/* A cache of pages that were found readable. Threads may share it. */
struct pp_readable_pages {
	_Atomic uint64_t *avmas; /* at first all zeros */
	uint32_t count;		 /* a power of two */
};

/*
 * The `view` of a struct pp_target that is this process: the pages at `avma`, if readable.
 * `context` is NULL, or a struct pp_readable_pages that saves testing a page twice.
 */
bool pp_view_own_memory(void *context, uint64_t avma, struct pp_view *view_ret);

/* For many reads of this process that are close in time: each page is tested only once. */
struct pp_own_scan {
	_Atomic uint64_t avmas[64];
	struct pp_readable_pages pages;
};

/* Returns the `context` for pp_view_own_memory. */
static inline struct pp_readable_pages *pp_own_scan_begin(struct pp_own_scan *scan)
{
	*scan = (struct pp_own_scan){ .pages = { scan->avmas, PP_COUNT_OF(scan->avmas) } };
	return &scan->pages;
}

/* This process as a target for reads alone. */
extern const struct pp_target pp_own_memory;

#endif
