/*
 * exec and its forms, interposed. The recording is written out first, and the signal state becomes
 * what the host believes, since the next image inherits it.
 * Context: the program's threads, and the child of vfork.
 */
#ifndef PP_PRELOAD_HOST_PROCESS_EXEC_H
#define PP_PRELOAD_HOST_PROCESS_EXEC_H

#include "preload/signal_safe/pure/common.h"

/* What was done for an exec, so that it can be undone. */
struct pp_exec {
	bool is_noted; /* an EXEC record was queued */
	bool is_own;   /* by this process and not a vfork child, so the sampler is held */
	bool is_blocked, is_ignored; /* our signal now really is */
};

struct pp_exec pp_exec_begin(const char *path, char *const *argv);

/* Keeps errno, and returns -1. */
int pp_exec_failed(struct pp_exec exec);

/* How many entries pp_exec_environment needs in `room`. */
size_t pp_exec_environment_size(char *const *envp);

/*
 * `envp`; or, if a seccomp filter forbids the library to start, a copy in `room` that keeps it out.
 */
char *const *pp_exec_environment(char *const *envp, char **room, size_t count);

#endif
