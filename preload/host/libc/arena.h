/*
 * Memory that lasts as long as the process, without the host's malloc. One caller at a time.
 * Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_LIBC_ARENA_H
#define PP_PRELOAD_HOST_LIBC_ARENA_H

#include "format/common.h"

/* Zeroed and aligned to 8, or NULL. */
void *pp_arena_allocate(size_t size);

#endif
