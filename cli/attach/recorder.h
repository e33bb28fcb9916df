/*
 * Records processes and their descendants into a run, until it is told to stop. The work is done
 * by a child process, the recorder, which finishes its files and lets every thread go when the
 * caller dies, however that happens. The run may be read while it grows.
 *
 * Context: start it before the caller has a second thread. The caller's signals are left alone.
 */
#ifndef PP_CLI_ATTACH_RECORDER_H
#define PP_CLI_ATTACH_RECORDER_H

#include <glib.h>
#include <sys/types.h>

#include "format/settings/settings.h"

struct pp_recorder_options {
	const char *run; /* a folder that exists, by its absolute path */
	struct pp_settings settings;
	uint64_t duration_ns; /* or 0 for no limit */
	bool keeps_binaries;  /* as they appear, in the user's store */

	/* Running processes. One that has the library is captured, unless `is_outside_only`. */
	const pid_t *pids;
	size_t pid_count;
	bool is_outside_only;

	/*
	 * Or else a program to start, with nothing put into it. It has the caller's descriptors,
	 * process group and signal mask, and goes on when the recording stops.
	 */
	char *const *program;
	void (*before_exec)(void *context); /* runs in the program's process; may be NULL */
	void *context;
};

enum { PP_RECORDER_SENTENCE_SIZE = 1024 };

struct pp_recorder_result {
	bool is_whole;	    /* else the recorder was killed, and the files have no ending */
	bool has_ended;	    /* the processes ended before the recording was stopped */
	int program_status; /* as from waitpid, if a program has ended */
	/* A sentence on descendants that were not recorded; or empty. */
	char refusals[PP_RECORDER_SENTENCE_SIZE];
};

/*
 * Returns once sampling has begun. Fails if the program cannot be run, or if one of the processes
 * cannot be recorded; the error says why, and names the setting that forbids it.
 */
struct pp_recorder *pp_recorder_start(const struct pp_recorder_options *options, GError **error);

/* The process that runs the program, or the first of `pids`. */
pid_t pp_recorder_target(const struct pp_recorder *recorder);

/* Becomes readable when the recorder has finished by itself. Only poll it. */
int pp_recorder_descriptor(const struct pp_recorder *recorder);

/* Stop it if need be, wait until the files are finished, and free it. */
struct pp_recorder_result pp_recorder_finish(struct pp_recorder *recorder);

#endif
