/*
 * Collecting the tracees that an exec has killed, while their tracer cannot.
 *
 * An exec waits until the process's other threads are gone, which takes their tracer's waitid.
 * Before Linux 5.7 it holds cred_guard_mutex meanwhile, and process_vm_readv, perf_event_open and
 * many files of /proc wait for that mutex, with no way out but SIGKILL. So on those kernels a
 * second thread collects such ends.
 */
#ifndef PP_OUTSIDE_STOP_REAPER_H
#define PP_OUTSIDE_STOP_REAPER_H

#include <stdbool.h>
#include <sys/types.h>

/* NULL if the kernel needs none. The other functions then do nothing. */
struct pp_reaper *pp_reaper_new(void);
void pp_reaper_free(struct pp_reaper *reaper);

/* For threads other than a process's first, whose end an exec does not need collected. */
void pp_reaper_watch(struct pp_reaper *reaper, pid_t tid);
void pp_reaper_forget(struct pp_reaper *reaper, pid_t tid);

#endif
