/* The objects that have been announced. Shared by modules.c and unload.c alone. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_MODULE_TABLE_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_MODULE_TABLE_H

#include <dlfcn.h>

#include "format/cursor.h"
#include "preload/signal_safe/base/sys.h"

enum { PP_MAX_MODULES = 4096, PP_MAX_FIRST_MODULES = 128 };

struct pp_module {
	_Atomic uint64_t start_avma; /* 0 if free, 1 while it is filled in */
	uint64_t name_hash, id_hash;
	struct pp_bytes build_id; /* in the object itself */
};

struct pp_module_table {
	_Atomic uint32_t generation;
	_Atomic uint32_t unloads; /* under way */
	_Atomic uint32_t is_held; /* by the sampler */
	_Atomic uint32_t count;
	_Atomic uint64_t unloaded_ns;
	bool may_be_stale; /* forked during an unload: the loader may list an object that is gone */
	uint64_t vdso_avma;
	const struct link_map *program_map;
	uint64_t program_start_avma, program_end_avma;
	const char *program;			     /* as given to exec */
	uint64_t first_biases[PP_MAX_FIRST_MODULES]; /* of the objects that were there at the start
						      */
	uint32_t first_count;
	struct pp_module modules[PP_MAX_MODULES];
};

extern struct pp_module_table pp_module_table;

bool pp_module_locate(uint64_t avma, struct dl_find_object *found_ret);
bool pp_module_is_same(const struct pp_module *module, const struct dl_find_object *found);

#endif
