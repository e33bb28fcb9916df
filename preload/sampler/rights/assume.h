/* Giving the sampler another thread's users, groups and capabilities. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_RIGHTS_ASSUME_H
#define PP_PRELOAD_SAMPLER_RIGHTS_ASSUME_H

#include <stdbool.h>

#include "preload/blocking/credentials.h"
#include "preload/signal_safe/pure/task_status.h"

/* False if it may be left with more than `wanted`. */
bool pp_assume_credentials(const struct pp_credentials *wanted);

/* The same from /proc, with the bounding set. */
bool pp_assume_status(const struct pp_task_status *status);

#endif
