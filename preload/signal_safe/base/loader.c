#include "preload/signal_safe/base/loader.h"

#include <dlfcn.h>
#include <link.h>

/* A musl program in a profiled tree loads the library too, and would die of a missing symbol. */
#pragma weak _dl_find_object

static struct pp_loaded_object program;

bool pp_loader_find(uint64_t avma, struct pp_loaded_object *object_ret)
{
	struct dl_find_object found;

	if (!_dl_find_object || _dl_find_object((void *)avma, &found) != 0)
		return false;
	const struct link_map *map = found.dlfo_link_map;

	*object_ret = (struct pp_loaded_object){
		.start_avma =
			map == program.map ? program.start_avma : (uintptr_t)found.dlfo_map_start,
		.end_avma = map == program.map ? program.end_avma : (uintptr_t)found.dlfo_map_end,
		.bias = map->l_addr,
		.eh_frame_hdr_avma = (uintptr_t)found.dlfo_eh_frame,
		.name = map->l_name,
		.map = map,
	};
	return true;
}

void pp_loader_set_program(uint64_t start_avma, uint64_t end_avma)
{
	struct pp_loaded_object found;

	if (pp_loader_find(end_avma - 1, &found))
		program = (struct pp_loaded_object){ start_avma, end_avma, .map = found.map };
}
