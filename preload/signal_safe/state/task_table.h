/*
 * The tasks of preprof.h. Those with one name and one parent are one entry, which is never freed.
 * So memory grows with the kinds of task, not their number, and a task can outlive its parent.
 *
 * Context: lock-free, anywhere. Each file is told of an entry when a sample first refers to it.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_TASK_TABLE_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_TASK_TABLE_H

#include "format/cursor.h"

/* A handle that is not 0, and has no entry. */
enum { PP_TASK_LOST = 1 };

/* The entry's handle, or PP_TASK_LOST if there is no room. `parent` may be 0, or garbage. */
uint64_t pp_task_intern(struct pp_bytes name, uint64_t parent);

/* The id that recordings have for a handle; 0 if it has no entry. */
uint32_t pp_task_id(uint64_t handle);

#endif
