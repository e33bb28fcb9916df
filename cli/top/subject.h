/*
 * What `preprof top` watches: running processes, or a program that it starts. A child process does
 * the recording, into a folder that is the caller's to read and remove.
 */
#ifndef PP_CLI_TOP_SUBJECT_H
#define PP_CLI_TOP_SUBJECT_H

#include <glib.h>
#include <signal.h>
#include <stdio.h>

#include "format/settings/settings.h"

struct pp_subject_options {
	const char *folder;
	struct pp_settings settings;
	const GArray *pids; /* of pid_t; or empty */
	char **program;	    /* or NULL */
	/* The terminal is not the program's: it reads nothing there, and what it writes is held. */
	bool has_screen;
};

struct pp_subject {
	GString *output; /* the latest that a program has written; NULL without a program */

	/* Private. */
	struct pp_recorder *recorder;
	pid_t child;
	int output_fd, status;
	uint64_t dropped_bytes;
	bool has_own_session, has_ended, was_dismissed;
};

/* Call it while this process has one thread, and the signal mask that it was started with. */
bool pp_subject_start(struct pp_subject *subject, const struct pp_subject_options *options,
		      GError **error);

/* When this is readable, or SIGCHLD has come, call pp_subject_has_ended. It may be -1. */
int pp_subject_descriptor(const struct pp_subject *subject);

/* Takes what the program has written, too. */
bool pp_subject_has_ended(struct pp_subject *subject);

/* Pass a signal on to the program, unless it has got that too. False if there is no program. */
bool pp_subject_forward(struct pp_subject *subject, int number, bool is_from_terminal);

/* Ask a program to end, with SIGTERM. */
void pp_subject_dismiss(struct pp_subject *subject);

/* Write the output that is held to `out`, and forget it. */
void pp_subject_release_output(struct pp_subject *subject, FILE *out);

/*
 * Stop recording, and free what it holds. A program must have ended. Returns its status as from
 * waitpid, or 0 if there is none or it ended as it was asked to.
 */
int pp_subject_finish(struct pp_subject *subject);

#endif
