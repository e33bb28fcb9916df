/* Following the process through fork, exec and exit. */
#ifndef PP_PRELOAD_HOST_PROCESS_FAMILY_H
#define PP_PRELOAD_HOST_PROCESS_FAMILY_H

#include "preload/signal_safe/base/sys.h"

/* In the constructor. */
void pp_fork_start(void);
void pp_exit_start(void);

/* After a call that was to make a process with these clone flags: on both sides. */
void pp_fork_follow(long result, unsigned long flags);

void pp_fork_note_child(long pid);

/* What was done for an exec, so that it can be undone. */
struct pp_exec {
	bool is_noted, is_own, is_blocked, is_ignored;
};

struct pp_exec pp_exec_begin(const char *path, char *const *argv);

/*
 * The next image would inherit a seccomp filter, and not know what it forbids. Returns `envp`, or a
 * copy in `room` that keeps the library from starting. `count` is what pp_exec_environment_size
 * gave.
 */
char *const *pp_exec_environment(char *const *envp, char **room, size_t count);
size_t pp_exec_environment_size(char *const *envp);

/* Keeps errno, and returns -1. */
int pp_exec_failed(struct pp_exec exec);

#endif
