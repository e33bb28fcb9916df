/* Starting, calling and ending the sampler thread. Context: the program's threads. */
#ifndef PP_PRELOAD_HOST_REQUESTS_SAMPLER_H
#define PP_PRELOAD_HOST_REQUESTS_SAMPLER_H

#include <sched.h>

#include "preload/blocking/mailbox.h"
#include "preload/signal_safe/state/component.h"

/* With no CLONE_FILES or CLONE_FS, the thread has its own descriptors and working directory. */
#define PP_SAMPLER_CLONE_FLAGS                                                                     \
	(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS | CLONE_PARENT_SETTID |            \
	 CLONE_CHILD_CLEARTID)

/*
 * Start it and wait until it has opened the recording. Returns 0, or why the file cannot be made.
 * If there can be no thread, a file says so, and the library becomes inactive. `is_descendant` is
 * for a new process that is not the first of its run; see task_limit.h.
 */
long pp_sampler_start(bool is_descendant);

/* In place of that: write a file that has this note alone, and make the library inactive. */
void pp_sampler_refuse(const char *why, int error);

/*
 * Run a job of sampler/main/jobs.h on the sampler, then a round, and wait for both. Returns the
 * job's result, or -ESRCH if there was no reply. May be called from the host's signal handlers.
 */
long pp_sampler_call(struct pp_job job);

/* The process is about to end: finish the recording. */
void pp_sampler_exit(int wait_status);

/* Finish the recording with this note, and let the program go on. */
void pp_sampler_stop(const char *why);

/* End the thread, and wait until the kernel has forgotten it. False if there was none to end. */
bool pp_sampler_join(enum pp_detach_reason reason, int wait_status);

#endif
