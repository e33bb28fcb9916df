/* Getting at the bytes of a file that another process has mapped. */
#ifndef PP_OUTSIDE_SPACE_BINARY_SOURCE_H
#define PP_OUTSIDE_SPACE_BINARY_SOURCE_H

#include "outside/space/binary.h"

enum pp_binary_origin {
	PP_BINARY_AT_PATH,   /* we have the same file under the same path */
	PP_BINARY_ELSEWHERE, /* it is deleted, or in another root */
	PP_BINARY_IN_MEMORY, /* only the loaded parts, put together as a file with no sections */
	PP_BINARY_VDSO,
};

/* A descriptor for reading, or -1. */
int pp_binary_source_open(const struct pp_binary_place *place, enum pp_binary_origin *origin_ret);

#endif
