/*
 * The run: the folder that all processes of one tree record into. The first makes it, and passes it
 * on in PREPROF_RUN. Context: the constructor.
 */
#ifndef PP_PRELOAD_HOST_START_RUN_H
#define PP_PRELOAD_HOST_START_RUN_H

/* Join the inherited run or begin one, and set pp_process.run_folder. 0 or a negative errno. */
long pp_run_find(void);

#endif
