/* What lies at an address of the target: which object, function or code. Async-signal-safe. */
#ifndef PP_UNWIND_LOOKUP_ADDRESS_SPACE_H
#define PP_UNWIND_LOOKUP_ADDRESS_SPACE_H

#include "unwind/lookup/go_modules.h"
#include "unwind/lookup/object_cache.h"
#include "unwind/lookup/rule_cache.h"
#include "unwind/memory/code_reader.h"
#include "unwind/memory/jit_ranges.h"

/* What walks have learnt about one target's code. All zeros is empty. */
struct pp_unwind_caches {
	struct pp_object_cache objects;
	struct pp_eh_hints hints;
	struct pp_rule_cache rules;
	struct pp_go_modules go_modules;
};

/* One thread's means of looking into a target. The caches and the JIT ranges are shared. */
struct pp_address_space {
	struct pp_memory memory;
	struct pp_unwind_caches *caches;
	const struct pp_jit_ranges *jit;
};

/* False if no object holds `avma`. */
static inline bool pp_space_find_object(struct pp_address_space *space, uint64_t avma,
					struct pp_indexed_object *ret)
{
	return pp_object_cache_find(&space->caches->objects, &space->memory, avma, ret);
}

/* The FDE that covers `avma`, from the tables that the object has in memory or in its file. */
enum pp_fde_search pp_space_object_fde(struct pp_address_space *space,
				       const struct pp_indexed_object *found, uint64_t avma,
				       struct pp_fde *fde_ret);

/* The FDE that covers `avma`, from its object's tables or from those that a JIT supplied. */
bool pp_space_find_fde(struct pp_address_space *space, uint64_t avma, struct pp_fde *fde_ret);

/* The function, or part of one, that holds `avma`: as registered JIT code, or by its FDE. */
bool pp_space_find_function(struct pp_address_space *space, uint64_t avma,
			    struct pp_function_bounds *function_ret);

/* A reader of the code around `avma`. False if that lies in an object's data or on the stack. */
bool pp_space_open_code(struct pp_address_space *space, uint64_t avma,
			struct pp_code_reader *code_ret);

#endif
