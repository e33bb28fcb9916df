/*
 * Sees to it that each process of a tree is recorded in one way: by the library where that can be,
 * and otherwise from outside. It follows births, execs and the library's stepping out.
 *
 * Context: as for outside/outside.h. Work is done only inside pp_coverage_wait.
 */
#ifndef PP_CLI_ATTACH_COVERAGE_H
#define PP_CLI_ATTACH_COVERAGE_H

#include <glib.h>
#include <signal.h>

#include "format/settings/settings.h"

/* What becomes of a process that has the library. */
enum pp_library_use {
	PP_LIBRARY_WRITES_RUN, /* it is left alone, since it writes to the run by itself */
	PP_LIBRARY_CAPTURED,   /* it is captured through its control socket */
	PP_LIBRARY_IGNORED,    /* it is sampled from outside, like any other */
};

struct pp_coverage_options {
	const char *run; /* borrowed, as are the paths of the settings */
	struct pp_settings settings;
	enum pp_library_use library_use;
	bool keeps_binaries; /* as for a set of captures */
	pid_t excluded_pid;  /* is left out with its descendants, as this process is; or 0 */
};

/* It raises this process's limit on descriptors, so start a program before it. */
struct pp_coverage *pp_coverage_new(const struct pp_coverage_options *options);

/* Take running processes, with their descendants. Fails if one of `pids` cannot be recorded. */
bool pp_coverage_add_running(struct pp_coverage *coverage, const pid_t *pids, size_t count,
			     GError **error);

/* Take a child of ours that is to have the library. */
void pp_coverage_add_preloaded(struct pp_coverage *coverage, pid_t pid);

/*
 * Take a child of ours that waits before its exec, and sample it from outside from there on. If
 * that fails, its descendants are followed all the same.
 */
bool pp_coverage_add_held(struct pp_coverage *coverage, pid_t pid, GError **error);

/* As pp_outside_wait, but it also returns when the last process has ended. */
bool pp_coverage_wait(struct pp_coverage *coverage, const sigset_t *signals, uint64_t deadline_ns,
		      siginfo_t *signal_ret);

/* As pp_outside_let_go. */
void pp_coverage_let_go(struct pp_coverage *coverage);

bool pp_coverage_has_ended(const struct pp_coverage *coverage);

/* Before our child is reaped. */
void pp_coverage_note_exit(struct pp_coverage *coverage, pid_t pid, int status);

/*
 * Let all go, finish the files, and free it. Returns a sentence on the processes that could not be
 * recorded, to be freed with g_free; or NULL.
 */
char *pp_coverage_finish(struct pp_coverage *coverage);

#endif
