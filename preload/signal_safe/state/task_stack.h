/*
 * The tasks of preprof.h that one thread is running, each resumed from inside the one before. The
 * thread alone writes; its samples read. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_TASK_STACK_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_TASK_STACK_H

#include <stdint.h>

#include "preload/signal_safe/state/task_table.h"

enum { PP_TASK_STACK_SIZE = 32 };

struct pp_resumption {
	uint64_t level; /* the depth that it made; a deeper one may have taken its place */
	uint64_t task;
	uint64_t sp, call_avma; /* of the function that resumed it */
};

struct pp_task_stack {
	uint64_t depth;
	struct pp_resumption ring[PP_TASK_STACK_SIZE]; /* the innermost ones */
};

/* Levels count from 1. */
static inline struct pp_resumption *pp_resumption_at(struct pp_task_stack *tasks, uint64_t level)
{
	return &tasks->ring[(level - 1) % PP_TASK_STACK_SIZE];
}

/* The task's handle; 0 at level 0, and PP_TASK_LOST if a deeper one has overwritten it. */
static inline uint64_t pp_task_at(struct pp_task_stack *tasks, uint64_t level)
{
	const struct pp_resumption *resumption = pp_resumption_at(tasks, level);

	return level == 0 ? 0 : resumption->level == level ? resumption->task : PP_TASK_LOST;
}

#endif
