/*
 * Stopping a running thread of another process for a moment, so that it cannot tell. We are its
 * tracer only from the request until it is let go, and whatever the stop does to a system call is
 * undone. If it has cut a transfer short, the thread is held until the transfer is complete.
 *
 * Context: one thread. SIGCHLD tells when pp_stopper_poll has work. Nothing here waits for a thread
 *          but pp_stopper_let_go, and no end or job-control stop of our own child is collected.
 *          SIGRTMAX is taken for a timer. Before Linux 5.7 it starts a thread of its own.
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
	int64_t syscall;       /* the call that it was in or returning from; or -1 */
	bool was_in_kernel;    /* in that call, or in a page fault */
	bool may_have_faulted; /* or it was interrupted there: the CPU does not say */
	bool was_waiting;      /* the stop broke into the call's wait, which goes on afterwards */
};

/* The stack stands still until this returns. It is not called for a 32-bit program. */
typedef void pp_stopped_fn(const struct pp_stopped *stopped, void *context);

struct pp_stopper *pp_stopper_new(pp_stopped_fn *on_stop, void *context);

/*
 * Ask a thread that was just seen running to stop; a wait that is under way may start its timeout
 * anew. Returns 0 or an errno: EBUSY if it has been asked already, EAGAIN if it cannot be stopped
 * just now, ESRCH if it has ended, EPERM if it may not be traced or has a tracer. A request may
 * come to nothing.
 */
int pp_stopper_request(struct pp_stopper *stopper, pid_t pid, pid_t tid);

/* Whether we are still its tracer. */
bool pp_stopper_holds(const struct pp_stopper *stopper, pid_t tid);

/* While a thread completes a transfer, /proc has the pc and sp of a stub. These are its own. */
bool pp_stopper_own_regs(const struct pp_stopper *stopper, pid_t tid, struct pp_regs *regs_ret);

/* Hand each thread that has stopped to `on_stop`, and let it go. */
void pp_stopper_poll(struct pp_stopper *stopper);

/*
 * Let all go, with no calls of `on_stop`. It waits a quarter of a second for a blocked
 * transfer, which then goes on without us. A thread in an uninterruptible sleep cannot be let go:
 * if it wakes, it stands still until the next poll, or until we exit.
 */
void pp_stopper_let_go(struct pp_stopper *stopper);

/* It lets all go first. */
void pp_stopper_free(struct pp_stopper *stopper);

#endif
