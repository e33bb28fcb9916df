/*
 * When a walk meets code with no unwind table, the sampler looks for one in the object's file.
 * Memory is read through the kernel, so a dlclose meanwhile neither waits nor does harm.
 * Context: the sampler, without the unload guard.
 */
#ifndef PP_PRELOAD_SAMPLER_BINARIES_UNWIND_TABLES_H
#define PP_PRELOAD_SAMPLER_BINARIES_UNWIND_TABLES_H

#include <stdbool.h>

/* Do so now, and not at the next round. True if an object has got tables: walk again. */
bool pp_unwind_tables_load(void);

#endif
