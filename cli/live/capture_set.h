/*
 * Captures of many processes at once, each into a file of a run. A forked child of a captured
 * process joins by itself, from its birth. Only pp_capture_set_finish waits for a process.
 */
#ifndef PP_CLI_LIVE_CAPTURE_SET_H
#define PP_CLI_LIVE_CAPTURE_SET_H

#include <glib.h>
#include <sys/types.h>

#include "format/settings/settings.h"

struct pp_capture_set_options {
	const char *run; /* borrowed, as are the paths of the settings */
	struct pp_settings settings;
	void (*on_fork)(pid_t pid, void *context);
	/* The process will not be captured, or its file cannot be written. */
	void (*on_failure)(pid_t pid, const GError *error, void *context);
	void *context;
	bool keeps_binaries; /* those of processes in containers, in the user's store */
};

struct pp_capture_set *pp_capture_set_new(const struct pp_capture_set_options *options);

/* False if the process has no control socket that lets us in, or none yet. */
bool pp_capture_set_add(struct pp_capture_set *set, pid_t pid);

/* A capture ends by itself when its process exits, calls exec or stops recording. */
bool pp_capture_set_has(const struct pp_capture_set *set, pid_t pid);

/* Write what has come. */
void pp_capture_set_poll(struct pp_capture_set *set);

/* Ask all to end. */
void pp_capture_set_stop(struct pp_capture_set *set);

/* After that: wait for their last bytes, keep the binaries of containers, and free it. */
void pp_capture_set_finish(struct pp_capture_set *set);

#endif
