/*
 * Asking the dynamic loader which object holds an address. This is the one use of libc below host/:
 * _dl_find_object takes no lock, and is async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_LOADER_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_LOADER_H

#include "format/common.h"

struct pp_loaded_object {
	uint64_t start_avma, end_avma; /* the ELF header is at the start */
	uint64_t bias;
	uint64_t eh_frame_hdr_avma; /* 0 if it has none */
	const char *name;	    /* as it was given to the loader; empty for the program */
	const struct link_map *map;
};

/* False if there is none, or the loader is not glibc's. */
bool pp_loader_find(uint64_t avma, struct pp_loaded_object *object_ret);

/* Of a program with gaps between its segments the loader gives one segment; this is the whole. */
void pp_loader_set_program(uint64_t start_avma, uint64_t end_avma);

#endif
