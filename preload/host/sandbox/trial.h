/*
 * Trying out, in a child that the host cannot see, what might kill the process.
 * Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_SANDBOX_TRIAL_H
#define PP_PRELOAD_HOST_SANDBOX_TRIAL_H

#include <linux/filter.h>
#include <stdbool.h>

#include "format/common.h"

enum pp_trial_result {
	PP_ALL_HARMLESS,
	PP_SOME_FORBIDDEN,
	PP_ESSENTIAL_FORBIDDEN,
	PP_UNTESTED, /* the trial could not be finished, so no further call is safe */
};

/*
 * Make each of our system calls under the seccomp filters that the thread has, and have pp_sys
 * leave out those that kill or trap. Only clone and mmap are taken on trust.
 */

enum pp_trial_result pp_trial_of_calls(void);

/* Whether the kernel is sure to refuse to set this filter with these flags of the seccomp call. */
bool pp_trial_refuses_filter(const struct sock_fprog *filter, unsigned flags);

#endif
