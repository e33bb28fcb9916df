/*
 * The sampler thread. libc does not know it; it has every signal blocked and its own descriptors
 * and working directory ("/"). Its stack has 256 KB. Code that runs there uses
 * preload/signal_safe/base/sys.h alone: no libc, no thread-local storage, and no waiting for the
 * host.
 */
#ifndef PP_PRELOAD_SAMPLER_MAIN_SAMPLER_H
#define PP_PRELOAD_SAMPLER_MAIN_SAMPLER_H

#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"

/* Start it and wait until it has opened the recording. 0, or why there is no recording. */
long pp_sampler_start(void);
void pp_sampler_after_fork(void);

/* Have it make a pass now. From anywhere; costs a system call. */
void pp_wake_now(void);

/* Have it make a pass within 50 ms. From anywhere; a system call only if it sleeps for longer. */
void pp_wake_for_flush(void);

/* Have it look at threads within 2 ms. From anywhere. */
void pp_wake_for_wall(void);

/* On the sampler: write every sample and record that is waiting, and leave no sample open. */
void pp_scan_flush(void);

/* On the sampler: write everything out, and end the thread after this job or pass. */
void pp_sampler_leave(enum pp_detach_reason reason, int wait_status);

/* On the sampler: make no passes, for some seconds at most. */
void pp_sampler_hold(bool is_held);

/* On the sampler: the CPU time that it and those before it have used. */
uint64_t pp_sampler_cpu_ns(void);

/* On the sampler: let input on `fd`, or room for output, cause a pass. Makes it non-blocking. */
long pp_listener_wake_on(int fd);

/*
 * On a host thread: run `job` on the sampler, then a pass, and wait for both, for some seconds at
 * most. `job` may be NULL. Returns its result, or -ESRCH if there was no answer. Async-signal-safe.
 */
struct pp_job {
	long (*run)(const long *arguments);
	long arguments[6];
};
long pp_sampler_call(struct pp_job job);

/* On a host thread: finish the recording and end the sampler. */
void pp_sampler_exit(int wait_status);
void pp_sampler_stop(const char *why);

/* On a host thread: end it, and wait until the kernel has forgotten it. */
bool pp_sampler_join(enum pp_detach_reason reason, int wait_status);

bool pp_on_sampler(void);

/* 0 if there is none. */
uint32_t pp_sampler_tid(void);

#endif
