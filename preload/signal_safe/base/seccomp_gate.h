/*
 * The seccomp filters that the host was seen to set. pp_sys runs them on each of our system calls
 * first, and leaves out those that would kill or trap. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_SECCOMP_GATE_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_SECCOMP_GATE_H

#include <linux/filter.h>

#include "preload/signal_safe/pure/common.h"

/* How many filters were added. */
extern _Atomic uint32_t pp_seccomp_count;

/* A filter may kill one thread, which does not end a process that has a sampler. */
extern _Atomic bool pp_seccomp_kills_threads;

/* The filter's code must last. Returns its number, or -1 if there is no room. */
int pp_seccomp_add(const struct sock_fprog *filter, bool binds_sampler);

/* The kernel has refused the filter with that number. */
void pp_seccomp_cancel(int number);

/* A sampler thread that is started from now on inherits them all. */
void pp_seccomp_bind_sampler(void);

/* A filter that one of the host's threads has set is taken to bind all of them. */
bool pp_seccomp_allows(long number, const long *arguments);

#endif
