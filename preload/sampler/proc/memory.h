/*
 * Reading memory that the host may free or unload at any moment. The kernel copies it, so each read
 * costs a system call and none can fault. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_PROC_MEMORY_H
#define PP_PRELOAD_SAMPLER_PROC_MEMORY_H

#include "format/common.h"
#include "unwind/memory/view.h"

/* Open the file now, since a change of user may forbid that later. */
void pp_proc_memory_open(void);

/* Returns how many of the first bytes there were. */
size_t pp_proc_memory_read(uint64_t avma, void *bytes_ret, size_t size);

/* Copy all `size` bytes, or fail. */
bool pp_proc_memory_copy(uint64_t avma, void *bytes_ret, size_t size);

/* The 8 bytes there, or 0. */
uint64_t pp_proc_memory_word(uint64_t avma);

/* The `view` of a struct pp_target: a copy of the pages at `avma`, valid until the next call. */
bool pp_proc_memory_view(void *context, uint64_t avma, struct pp_view *view_ret);

/*
 * Run code that reads the host's memory in place, under the sampler's fault guard. False if it
 * faulted.
 */
bool pp_sampler_guard_run(void (*body)(void *argument), void *argument);

#endif
