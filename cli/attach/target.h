/* The processes that the user names with -p. */
#ifndef PP_CLI_ATTACH_TARGET_H
#define PP_CLI_ATTACH_TARGET_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Add the ids of "PID[,PID...]" to `pids`, an array of pid_t. Spaces and lines divide them too. */
bool pp_targets_parse(const char *text, GArray *pids, GError **error);

/*
 * Fails for what cannot be profiled: no process, one that has ended, a thread, a kernel thread,
 * another user's process, or this one.
 */
bool pp_target_check(pid_t pid, GError **error);

/* Where the process's paths begin, as a sysroot, to be freed; NULL if they mean what ours do. */
char *pp_target_sysroot(pid_t pid);

#endif
