/*
 * How a host thread has the sampler run a job, and waits for the result. One host thread asks at a
 * time. The host gives up after PP_PATIENCE_NS, so a sampler that is stuck cannot hang it.
 * Context: each function names its side.
 */
#ifndef PP_PRELOAD_BLOCKING_MAILBOX_H
#define PP_PRELOAD_BLOCKING_MAILBOX_H

#include "format/common.h"

#define PP_PATIENCE_NS (10 * PP_SECOND_NS)

/* `run` is one of sampler/main/jobs.h, or NULL to wait for a round alone. */
struct pp_job {
	long (*run)(const long *arguments);
	long arguments[6];
};

/* On a host thread, around the making of a sampler. Its first reply is the result of its start. */
void pp_mailbox_open(void);
long pp_mailbox_await_start(void);

/*
 * On a host thread: the job's result, or -ESRCH if there was no reply. It blocks signals while it
 * holds its lock, so it may be called from the host's signal handlers, though never from ours.
 */
long pp_mailbox_call(struct pp_job job);

/* On a host thread: wait until the sampler that has `tid` has exited. False if it has not. */
bool pp_mailbox_await_exit(uint32_t tid);

bool pp_mailbox_is_open(void);

/* For the sampler: run the job that is waiting, if any. Returns whether a reply is due. */
bool pp_mailbox_serve(void);

/* For the sampler: let the host go on; with the result of the start, or that of the job served. */
void pp_mailbox_reply_to_start(long result);
void pp_mailbox_reply(void);

/* There is no sampler from now on. */
void pp_mailbox_close(void);

#endif
