/*
 * A child process that outlives this one for long enough to undo something, however this one ends,
 * even by SIGKILL. The two share a socket, on which the guardian sees end of file when its time has
 * come. It is in a session of its own and blocks all signals.
 */
#ifndef PP_ANALYZE_BASE_GUARDIAN_H
#define PP_ANALYZE_BASE_GUARDIAN_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct pp_guardian {
	pid_t pid;  /* 0 if there is none */
	int socket; /* of SOCK_SEQPACKET */
};

/*
 * Fork, and call `work` in the child with its end of the socket. Of our other descriptors the child
 * has only `kept`. This process may have threads, so `work` must be async-signal-safe. False, with
 * errno, if there can be no child.
 */
bool pp_guardian_start(struct pp_guardian *guardian, const int *kept, size_t kept_count,
		       void (*work)(int socket, void *context), void *context);

/* Tell it that its time has come. False if it has not ended after this long; it then goes on. */
bool pp_guardian_finish(struct pp_guardian *guardian, int timeout_ms);

#endif
