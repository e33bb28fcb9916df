/*
 * Runs a program as a child, transparently to whoever started this process. The program gets this
 * process's descriptors and signal mask, signals are forwarded to it, and this process stops and
 * ends when and as the program does.
 */
#ifndef PP_CLI_LAUNCH_CHILD_H
#define PP_CLI_LAUNCH_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The same exit statuses as env(1) and timeout(1) have. */
enum { PP_EXIT_CANNOT_START = 125, PP_EXIT_CANNOT_RUN, PP_EXIT_NOT_FOUND };

struct pp_child {
	pid_t pid;
	int status;	 /* as from waitpid */
	uint64_t cpu_ns; /* with that of the descendants that were waited for */
};

/* Exec the program. If that fails, say why and return the exit status. */
int pp_child_become(char *const *words);

/*
 * Run the program until it ends. Meanwhile this process gives up all descriptors but stderr and
 * `kept_fd`, which may be -1. `started` is called once it has, with all signals blocked.
 * Returns 0; or, if the program did not start, says why and returns the exit status.
 */
int pp_child_run(char *const *words, int kept_fd, void (*started)(void *context), void *context,
		 struct pp_child *child_ret);

/* Return the child's exit status, or die of the signal that it died of. */
int pp_child_imitate_end(const struct pp_child *child);

#endif
