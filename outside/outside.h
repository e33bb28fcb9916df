/*
 * Sampling processes from outside, into the same files that the library writes. It follows the
 * threads and the execs of each process that it is given. Finding the processes is its owner's job.
 *
 * Context: one thread, which has SIGCHLD blocked, as all others must. Samples are taken only
 *          inside pp_outside_wait. The process may be a tracer meanwhile, so it must not collect a
 *          child's CLD_TRAPPED: look with WNOWAIT first. The end of its own child is left to it.
 */
#ifndef PP_OUTSIDE_OUTSIDE_H
#define PP_OUTSIDE_OUTSIDE_H

#include <glib.h>
#include <signal.h>

#include "outside/options.h"

enum pp_outside_start {
	PP_OUTSIDE_FROM_NOW,   /* it was running before the recording began */
	PP_OUTSIDE_FROM_BIRTH, /* its earlier CPU time is recorded too, as time with no stack */
	PP_OUTSIDE_FROM_EXEC,  /* it is our child, and waits for us before it calls exec */
};

/* Cheap: nothing is opened for sampling until a process is added. */
struct pp_outside *pp_outside_new(const struct pp_outside_options *options);

/* Does nothing if it is sampled already. The error names the setting that forbids it. */
bool pp_outside_add(struct pp_outside *outside, pid_t pid, enum pp_outside_start start,
		    GError **error);

/* Have reports list it as not profiled, after pp_outside_add has failed with this error. */
void pp_outside_note_refusal(struct pp_outside *outside, pid_t pid, const GError *error);

bool pp_outside_has(const struct pp_outside *outside, pid_t pid);

/* Finish the file of a process that goes on. */
void pp_outside_remove(struct pp_outside *outside, pid_t pid);

/* Before the owner reaps its child, which has ended with `status` as from waitpid. */
void pp_outside_note_exit(struct pp_outside *outside, pid_t pid, int status);

/*
 * Sample until one of `signals` comes, which must be blocked, or until CLOCK_MONOTONIC reaches
 * `deadline_ns`. True if one came. A SIGCHLD may be of no concern to the caller.
 */
bool pp_outside_wait(struct pp_outside *outside, const sigset_t *signals, uint64_t deadline_ns,
		     siginfo_t *signal_ret);

/* Before this process stops for job control, so that no thread stands still with it. */
void pp_outside_let_go(struct pp_outside *outside);

/*
 * In place of add and wait: write a file with one sample of each thread, whatever it is doing. A
 * thread that cannot be read within half a second gets no stack.
 */
bool pp_outside_snapshot(struct pp_outside *outside, pid_t pid, GError **error);

/* Let every thread go, and finish the files. Returns the errno of one that failed, or 0. */
int pp_outside_free(struct pp_outside *outside);

#endif
