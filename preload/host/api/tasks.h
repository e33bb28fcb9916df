/* The tasks of preprof.h, on the thread that runs them. Async-signal-safe. */
#ifndef PP_PRELOAD_HOST_API_TASKS_H
#define PP_PRELOAD_HOST_API_TASKS_H

#include "preload/host/api/arguments.h"

preprof_task pp_api_task_create(const char *name, preprof_task parent);
void pp_api_task_resume(preprof_task task);
void pp_api_task_switch(preprof_task task);
void pp_api_task_suspend(void);
void pp_api_task_complete(preprof_task task);
preprof_task pp_api_task_current(void);

#endif
