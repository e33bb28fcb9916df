/*
 * The stack of an allocation. The walk runs on a stack of ours, since the program's may be small.
 * Context: the program's threads, also before the constructor, with all signals blocked but faults.
 */
#ifndef PP_PRELOAD_HOST_HEAP_WALK_H
#define PP_PRELOAD_HOST_HEAP_WALK_H

#include "preload/blocking/heap/changes.h"
#include "preload/host/libc/interpose.h"

/*
 * Fill in the sample's thread and stack, which ends with the call of the wrapper that has this
 * frame. The frames last until pp_heap_walk_end, which must follow.
 */
void pp_heap_walk_begin(struct pp_heap_sample *sample, struct pp_own_frame frame,
			bool are_faults_blocked);
void pp_heap_walk_end(const struct pp_heap_sample *sample);

/* In the constructor, once the modules of the start are known. */
void pp_heap_walk_start(void);
void pp_heap_walk_after_fork(void);

#endif
