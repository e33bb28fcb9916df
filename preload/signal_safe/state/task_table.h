/*
 * The tasks of preprof.h. Those with one name and one parent are one entry, which is never freed.
 * So memory grows with the kinds of task, not their number, and a task can outlive its parent.
 *
 * Context: lock-free and async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_TASK_TABLE_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_TASK_TABLE_H

#include "format/common.h"
#include "format/cursor.h"

/* A handle that is not 0, and has no entry. */
enum { PP_TASK_LOST = 1 };

/* The entry's handle, or PP_TASK_LOST if there is no room. `parent` may be 0, or garbage. */
uint64_t pp_task_intern(struct pp_bytes name, uint64_t parent);

/* The id that recordings have for a handle; 0 if it has no entry. */
uint32_t pp_task_id(uint64_t handle);

struct pp_task_entry {
	uint64_t sent_to; /* the sampler's: a pp_sink_set_t */
	uint32_t hash;	  /* its top bit is set */
	uint32_t next;	  /* in its bucket */
	uint32_t parent;
	uint16_t chain_length, name_size;
	char name[];
};

/* For an id that pp_task_id gave, or an entry's parent. */
struct pp_task_entry *pp_task_entry(uint32_t id);

#endif
