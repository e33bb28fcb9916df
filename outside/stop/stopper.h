/*
 * Stopping a running thread of another process for a moment, so that it cannot tell. We are its
 * tracer only from the request until it is let go, and whatever the stop does to a system call is
 * undone.
 *
 * Context: one thread. SIGCHLD tells when pp_stopper_poll has work. Nothing here waits for a thread
 *          but pp_stopper_free, and no end or job-control stop of our own child is collected.
 */
#ifndef PP_OUTSIDE_STOP_STOPPER_H
#define PP_OUTSIDE_STOP_STOPPER_H

#include <sys/types.h>

#include "unwind/arch.h"

/* Where a thread was stopped. */
struct pp_stopped {
	pid_t pid, tid;
	struct pp_regs regs;
	uint64_t thread_pointer;
	int64_t syscall;    /* the call that it was in or returning from; or -1 */
	bool was_in_kernel; /* in that call, or in a page fault */
	bool was_waiting;   /* the stop broke into the call's wait, which goes on afterwards */
};

/* The thread stands still until this returns. */
typedef void pp_stopped_fn(const struct pp_stopped *stopped, void *context);

struct pp_stopper *pp_stopper_new(pp_stopped_fn *on_stop, void *context);

/*
 * Ask a thread that was just seen running to stop. Returns 0 or an errno: EBUSY if we still hold
 * it, EPERM if it may not be traced or has a tracer. A request may come to nothing.
 */
int pp_stopper_request(struct pp_stopper *stopper, pid_t pid, pid_t tid);

/* Whether we are still its tracer. */
bool pp_stopper_holds(const struct pp_stopper *stopper, pid_t tid);

/* Hand each thread that has stopped to `on_stop`, and let it go. */
void pp_stopper_poll(struct pp_stopper *stopper);

/* Let all go, with no more calls of `on_stop`. */
void pp_stopper_free(struct pp_stopper *stopper);

#endif
