/*
 * How a process of root's run gets its file when it has become a user who cannot reach the run.
 * Root's `preprof record` listens on an abstract stream socket. The process sends a request, and
 * the answer is one byte, which carries the descriptor of a new, empty file. A refusal is a closed
 * connection.
 *
 * Anybody can see the socket's name, and connect. What proves that a process belongs to the run is
 * the key, which it has inherited in its environment.
 */
#ifndef PP_FORMAT_CONTROL_BROKER_H
#define PP_FORMAT_CONTROL_BROKER_H

#include "format/files/run_names.h"

/* Its value is the end of the socket's name and then the key, in hexadecimal digits. */
#define PP_BROKER_VARIABLE "PREPROF_RUN_KEY"
#define PP_BROKER_PREFIX "preprof-run-"

enum { PP_BROKER_NAME_DIGITS = 16, PP_BROKER_KEY_DIGITS = 32 };

struct pp_broker_request {
	char key[PP_BROKER_KEY_DIGITS];
	uint64_t
		run_hash; /* a descendant may have begun a run of its own, and still have the key */
	struct pp_piece_id piece;
};

#endif
