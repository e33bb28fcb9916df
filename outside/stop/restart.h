/*
 * Restarting the waits that a stop breaks into. The kernel restarts most by itself, but fails
 * epoll_wait, sigtimedwait, semop, a socket's calls with a timeout and more with EINTR.
 */
#ifndef PP_OUTSIDE_STOP_RESTART_H
#define PP_OUTSIDE_STOP_RESTART_H

#include "outside/arch/arch.h"

/* Whether a call's result, as a tracer sees it, is EINTR or one of the kernel's ERESTART codes. */
bool pp_restart_is_interruption(int64_t result);

/* Whether the call, if a stop has ended it, must start over by our doing. */
bool pp_restart_is_needed(pid_t tid, const struct pp_tracee_call *call);

/* The threads whose calls have started over. */
struct pp_restarts *pp_restarts_new(void);
void pp_restarts_free(struct pp_restarts *restarts);

/*
 * At each stop: see that a broken wait goes on, unless a signal's handler is about to run. True if
 * there was one. A call that the kernel has forgotten is left to recall.h.
 */
bool pp_restarts_mend(struct pp_restarts *restarts, const struct pp_tracee *tracee);

/*
 * Whether the thread may still be in the call that it started over. Each stop would start its
 * timeout anew, so that it might never end.
 */
bool pp_restarts_is_recent(struct pp_restarts *restarts, pid_t tid);

#endif
