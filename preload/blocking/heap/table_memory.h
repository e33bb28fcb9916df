/* The memory of all tables of blocks and stacks: up to 2 GB together. Context: any thread. */
#ifndef PP_PRELOAD_BLOCKING_HEAP_TABLE_MEMORY_H
#define PP_PRELOAD_BLOCKING_HEAP_TABLE_MEMORY_H

#include <stddef.h>

/* A pp_allocate_fn. It takes no lock. */
void *pp_heap_table_memory(size_t size);

#endif
