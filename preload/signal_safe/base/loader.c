#include "preload/signal_safe/base/loader.h"

#include <link.h>

#include "preload/signal_safe/base/link_maps.h"

/* glibc's struct dl_find_object on 64-bit CPUs. Headers before 2.35 lack it. */
struct found_object {
	uint64_t flags, start_avma, end_avma;
	const struct link_map *map;
	uint64_t eh_frame_hdr_avma, reserved[7];
};

int ask_glibc(uint64_t avma, struct found_object *found_ret) __asm__("_dl_find_object")
	__attribute__((weak));

static struct pp_loaded_object program;

static inline bool find(uint64_t avma, enum pp_read_way way, struct pp_loaded_object *object_ret)
{
	struct found_object found;

	if (__builtin_expect(!ask_glibc, false))
		return pp_link_maps_find(avma, way, object_ret);
	if (ask_glibc(avma, &found) != 0)
		return false;
	const struct link_map *map = found.map;

	*object_ret = (struct pp_loaded_object){
		.start_avma = map == program.map ? program.start_avma : found.start_avma,
		.end_avma = map == program.map ? program.end_avma : found.end_avma,
		.bias = map->l_addr,
		.eh_frame_hdr_avma = found.eh_frame_hdr_avma,
		.name = map->l_name,
		.map = map,
	};
	return true;
}

bool pp_loader_find(uint64_t avma, struct pp_loaded_object *object_ret)
{
	return find(avma, PP_READ_BY_COPY, object_ret);
}

bool pp_loader_find_guarded(uint64_t avma, struct pp_loaded_object *object_ret)
{
	return find(avma, PP_READ_CHECKED, object_ret);
}

bool pp_loader_find_at_start(uint64_t avma, struct pp_loaded_object *object_ret)
{
	return find(avma, PP_READ_IN_PLACE, object_ret);
}

void pp_loader_set_program(uint64_t start_avma, uint64_t end_avma)
{
	struct pp_loaded_object found;

	if (pp_loader_find(end_avma - 1, &found))
		program = (struct pp_loaded_object){ start_avma, end_avma, .map = found.map };
}
