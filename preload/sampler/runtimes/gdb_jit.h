/*
 * Finding the descriptors of gdb's JIT interface, and looking at their lists in each round. Any
 * object may have one, as each copy of LLVM does. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RUNTIMES_GDB_JIT_H
#define PP_PRELOAD_SAMPLER_RUNTIMES_GDB_JIT_H

#include "preload/sampler/proc/mappings.h"

/* For each mapping of a process that runs code which nobody has described. Cheap if repeated. */
void pp_gdb_jit_consider(const struct pp_mapped *mapped);

#endif
