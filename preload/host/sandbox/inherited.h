/*
 * The rights with which the program starts. Context: the constructor, before any other system call.
 */
#ifndef PP_PRELOAD_HOST_SANDBOX_INHERITED_H
#define PP_PRELOAD_HOST_SANDBOX_INHERITED_H

#include "preload/host/sandbox/trial.h"

/* Read them, and test the seccomp filters among them, which cannot be read. */
enum pp_trial_result pp_inherited_examine(void);

/* The same before the constructor, perhaps inside setenv. It leaves the environment alone. */
bool pp_inherited_allow_sampling(void);

#endif
