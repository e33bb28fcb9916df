/*
 * Ending the sampler thread for the moment of a call that it is in the way of.
 * Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_PROCESS_STEP_ASIDE_H
#define PP_PRELOAD_HOST_PROCESS_STEP_ASIDE_H

#include <stdbool.h>

#include "format/common.h"

/* False if there was no sampler to end. Otherwise pp_step_back has to follow. Both keep errno. */
bool pp_step_aside(void);
void pp_step_back(void);

/*
 * The same, if a call that makes a thread or a process has failed with this errno for want of room.
 */
bool pp_step_aside_for_task(int error);

#endif
