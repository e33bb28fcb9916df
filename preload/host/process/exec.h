/*
 * exec and its forms, interposed. The recording is written out first, and the signal state becomes
 * what the host believes, since the next image inherits it.
 * Context: the program's threads, and the child of vfork.
 */
#ifndef PP_PRELOAD_HOST_PROCESS_EXEC_H
#define PP_PRELOAD_HOST_PROCESS_EXEC_H

#include "preload/host/process/launch.h"

/* What was done for an exec, so that it can be undone. */
struct pp_exec {
	bool is_noted; /* an EXEC record was queued */
	bool is_own;   /* by this process and not a vfork child, so the sampler is held */
	bool is_blocked, is_ignored; /* our signal now really is */
};

struct pp_exec pp_exec_begin(const struct pp_launch *launch);

/* Keeps errno, and returns -1. */
int pp_exec_failed(struct pp_exec exec);

#endif
