/*
 * The seccomp filters that the host sets. From then on the library leaves out the calls that a
 * filter would kill or trap for, puts the sampler under the filters of its model, and ends the
 * recording if that leaves too little. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_SANDBOX_SECCOMP_H
#define PP_PRELOAD_HOST_SANDBOX_SECCOMP_H

#include <linux/filter.h>
#include <stdbool.h>

#include "format/common.h"

struct pp_new_filter {
	struct sock_fprog copy;
	int number; /* in the gate, or -1 */
	bool is_for_all_threads, is_for_sampler;
};

/* Around a call that sets a seccomp mode. `flags` are those of the seccomp call. */
struct pp_new_filter pp_seccomp_before_install(bool is_strict, const void *program, unsigned flags);
void pp_seccomp_after_install(const struct pp_new_filter *filter, bool has_succeeded);

/* With a new filter or a new sampler: end the recording if the sampler could outlive the host. */
void pp_seccomp_check_sampler(void);

#endif
