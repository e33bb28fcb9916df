/*
 * Whether the heap is wanted, and whose malloc the program has. Other libraries' constructors run
 * before ours and allocate, so this is found out as soon as libc has the environment.
 * Context: the program's threads, inside malloc or mmap. It does not call them.
 */
#ifndef PP_PRELOAD_HOST_HEAP_SETUP_H
#define PP_PRELOAD_HOST_HEAP_SETUP_H

#include "format/common.h"

/* Does nothing if it is too early, or has been called before. */
void pp_heap_set_up(void);

/* Whether this is the code of an allocator other than libc's. */
bool pp_heap_is_in_allocator(uint64_t avma);

#endif
