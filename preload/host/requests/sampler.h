/* Starting, calling and ending the sampler thread. Context: the program's threads. */
#ifndef PP_PRELOAD_HOST_REQUESTS_SAMPLER_H
#define PP_PRELOAD_HOST_REQUESTS_SAMPLER_H

#include "preload/blocking/mailbox.h"
#include "preload/signal_safe/state/component.h"

/* Start it and wait until it has opened the recording. 0, or why there is no recording. */
long pp_sampler_start(void);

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
