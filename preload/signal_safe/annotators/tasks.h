/* Puts the tasks of preprof.h that a thread is running into its samples. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_TASKS_H
#define PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_TASKS_H

/* From now on. */
void pp_task_annotator_enable(void);

#endif
