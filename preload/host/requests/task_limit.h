/*
 * The sampler counts toward RLIMIT_NPROC and a cgroup's pids.max, so a tree of processes would need
 * twice as much of them. Only the first process of a run gets a sampler once half of either is
 * taken. Context: a process that has just begun.
 */
#ifndef PP_PRELOAD_HOST_REQUESTS_TASK_LIMIT_H
#define PP_PRELOAD_HOST_REQUESTS_TASK_LIMIT_H

#include <stdbool.h>
#include <sys/resource.h>

#include "format/common.h"

/* Whether half of the cgroup's limit is taken. */
bool pp_cgroup_is_crowded(void);

/*
 * Halve RLIMIT_NPROC, so that the kernel does the counting when the sampler is made. If the result
 * is true, pp_task_limit_restore has to follow.
 */
bool pp_task_limit_halve(struct rlimit *before_ret);
void pp_task_limit_restore(const struct rlimit *before);

#endif
