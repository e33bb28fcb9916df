/* Starting a program as a child, with what this process was started with. */
#ifndef PP_CLI_LAUNCH_SPAWN_H
#define PP_CLI_LAUNCH_SPAWN_H

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

#include "cli/environment/options.h"

struct pp_inherited_signals {
	sigset_t mask;
	struct sigaction on_child;
};

/* Block all signals, and have children wait to be reaped. */
void pp_spawn_block_signals(struct pp_inherited_signals *inherited_ret);
void pp_spawn_restore_signals(const struct pp_inherited_signals *inherited);

struct pp_spawn_options {
	char *const *words;
	struct pp_inherited_signals signals;
	bool is_held;	   /* it calls exec only after pp_spawn_release, or our death */
	bool dies_with_us; /* of SIGKILL, which cannot be forwarded in any other way */
	void (*before_exec)(void *context); /* runs in the child; may be NULL */
	void *context;
};

struct pp_spawned {
	pid_t pid;
	const char *name;
	int channel;
};

bool pp_spawn(const struct pp_spawn_options *options, struct pp_spawned *child_ret, GError **error);

/* Wait for its exec. Returns 0; or, if that failed, the status with which it exits. */
int pp_spawn_release(struct pp_spawned *child, GError **error);

/* Exec the program in this process. If that fails, say why and return the exit status. */
int pp_spawn_become(char *const *words);

/*
 * Give up all descriptors but stderr, `kept_fd` (or -1) and what `child` (or NULL) needs. If we
 * kept the program's pipes open, their other ends would not see it close them.
 */
void pp_spawn_close_descriptors(const struct pp_spawned *child, int kept_fd);

/* A pair of sockets for whole messages, above the standard streams, which an exec closes. */
bool pp_spawn_make_channel(int ends_ret[2]);

#endif
