/*
 * asyncio's tasks, from CPython 3.14 on, where a task knows which other awaits it.
 * Context: async-signal-safe.
 */
#ifndef PP_INTERPRETERS_CPYTHON_TASKS_H
#define PP_INTERPRETERS_CPYTHON_TASKS_H

#include "interpreters/base/weave.h"
#include "interpreters/cpython/objects.h"

/*
 * `frame` has just been added, and was called from C. If it is the coroutine of the task that the
 * thread with this state is running, add those that await it, and then a PP_ANNOTATION_AWAITERS.
 */
void pp_cpython_add_awaiters(struct pp_cpython_reading *reading, uint64_t state, uint64_t frame,
			     struct pp_weave *weave);

#endif
