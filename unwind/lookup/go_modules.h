/*
 * Which objects have Go code, and where their tables are. Finding out means a search of an object's
 * data, so the answers are cached, for all threads. Async-signal-safe and lock-free.
 */
#ifndef PP_UNWIND_LOOKUP_GO_MODULES_H
#define PP_UNWIND_LOOKUP_GO_MODULES_H

#include <stdatomic.h>

#include "format/go/pclntab.h"
#include "unwind/memory/target.h"

/* All zeros is empty. The members are private. */
struct pp_go_modules {
	atomic_uint puts; /* the entries are used in turn */
	_Atomic uint64_t entries[64];
};

/* False if the object has no Go code. The table's `image.bias` is the object's. */
bool pp_go_modules_find(struct pp_go_modules *modules, struct pp_memory *memory,
			const struct pp_object *object, struct pp_go_table *table_ret);

#endif
