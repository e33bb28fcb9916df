/* Reading memory that the host may free or unload at any moment. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_PROC_MEMORY_H
#define PP_PRELOAD_SAMPLER_PROC_MEMORY_H

#include "preload/signal_safe/base/sys.h"

/* Copy all `size` bytes, or fail. Costs a system call, and never faults. */
bool pp_proc_memory_copy(uint64_t avma, void *bytes_ret, size_t size);

/* The 8 bytes there, or 0. */
uint64_t pp_proc_memory_word(uint64_t avma);

/* The address of what the ELF object at `start_avma` exports as `name`, or 0. */
uint64_t pp_proc_memory_export(uint64_t start_avma, uint64_t bias, const char *name);

#endif
