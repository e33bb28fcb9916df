/* An ELF object as the dynamic loader describes it. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_LOADED_OBJECT_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_LOADED_OBJECT_H

#include "format/common.h"

struct pp_loaded_object {
	uint64_t start_avma, end_avma; /* the ELF header is at the start */
	uint64_t bias;
	uint64_t eh_frame_hdr_avma; /* 0 if it has none */
	const char *name;	    /* as it was given to the loader; empty for the program */
	const struct link_map *map;
};

#endif
