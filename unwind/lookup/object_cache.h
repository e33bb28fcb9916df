/* The parts of a loaded ELF object that may be read in place. Async-signal-safe. */
#ifndef PP_UNWIND_LOOKUP_OBJECT_CACHE_H
#define PP_UNWIND_LOOKUP_OBJECT_CACHE_H

#include "unwind/dwarf/eh_frame.h"

/* An object, and where its unwind tables are. */
struct pp_indexed_object {
	struct pp_object object;
	struct pp_eh_index index; /* empty if the tables are missing or damaged */
};

/* False if no object holds `avma`. Answers are remembered for the target's generation. */
bool pp_object_cache_find(struct pp_memory *memory, uint64_t avma,
			  struct pp_indexed_object *module_ret);

/* The same, from what is remembered alone. */
bool pp_object_cache_recall(const struct pp_target *target, uint64_t avma,
			    struct pp_indexed_object *module_ret);

/* Start to fetch the first that were remembered. */
void pp_object_cache_prefetch(void);

/* The readable segment that holds `avma` and has all of the PF_ `flags`, or an empty view. */
struct pp_view pp_object_segment(struct pp_memory *memory, const struct pp_object *object,
				 uint64_t avma, uint32_t flags);

/* The entry point that the ELF header names, or 0. */
uint64_t pp_object_entry(struct pp_memory *memory, const struct pp_object *object);

#endif
