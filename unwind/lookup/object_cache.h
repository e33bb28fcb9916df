/*
 * The objects that walks have met lately, with their unwind tables located, so that a miss in the
 * rule cache touches neither the loader's lists nor the ELF header. All threads share it.
 * Async-signal-safe and lock-free.
 */
#ifndef PP_UNWIND_LOOKUP_OBJECT_CACHE_H
#define PP_UNWIND_LOOKUP_OBJECT_CACHE_H

#include "unwind/dwarf/eh_index.h"
#include "unwind/memory/target.h"

/* An object, and where its unwind tables are. */
struct pp_indexed_object {
	struct pp_object object;
	struct pp_eh_index index; /* empty if the tables are missing or damaged */
};

enum { PP_CACHED_OBJECTS = 16 };

/* All zeros is empty. The members are private. */
struct pp_object_cache {
	atomic_uint puts; /* the slots are used in turn */
	/* A seqlock: the version is odd during a write. Readers then miss, and writers give up. */
	struct pp_object_slot {
		atomic_uint version, generation;
		_Atomic uint64_t word[sizeof(struct pp_indexed_object) / sizeof(uint64_t)];
	} slot[PP_CACHED_OBJECTS];
};

/* The object that holds `avma`, if it was cached in the target's generation and is still loaded. */
bool pp_object_cache_get(struct pp_object_cache *cache, const struct pp_target *target,
			 uint64_t avma, struct pp_indexed_object *ret);

/* The same, but on a miss the target is asked and the answer cached. False if there is none. */
bool pp_object_cache_find(struct pp_object_cache *cache, struct pp_memory *memory, uint64_t avma,
			  struct pp_indexed_object *ret);

/* Start to fetch the first slots, which mostly have the program and libc. */
static inline void pp_object_cache_prefetch(const struct pp_object_cache *cache)
{
	pp_prefetch(cache, 3 * sizeof(*cache->slot));
}

#endif
