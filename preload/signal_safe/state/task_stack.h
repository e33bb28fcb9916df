/* The tasks of preprof.h that one thread is running. It alone writes; its samples read. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_TASK_STACK_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_TASK_STACK_H

#include <stdint.h>

enum { PP_TASK_STACK_SIZE = 32 };

struct pp_resumption {
	uint64_t level; /* the depth that it made; a deeper one may have taken its place */
	uint64_t task;
	uint64_t sp, call_avma; /* of the function that resumed it */
};

struct pp_task_stack {
	uint64_t depth;
	struct pp_resumption ring[PP_TASK_STACK_SIZE];
};

#endif
