/* Calls by which the host shuts itself in: new namespaces and seccomp filters. */
#ifndef PP_PRELOAD_HOST_PROCESS_SECCOMP_H
#define PP_PRELOAD_HOST_PROCESS_SECCOMP_H

#include "preload/signal_safe/base/sys.h"

/* Before a call that sets a seccomp mode. Returns what to pass to pp_filter_set_failed. */
int pp_filter_before_set(bool is_strict, const void *filter, unsigned flags);
void pp_filter_set_failed(int number);

/* With a new filter or a new sampler: end the recording if the sampler could outlive the host. */
void pp_filter_check_sampler(void);

#endif
