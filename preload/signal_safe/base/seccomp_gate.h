/*
 * The seccomp filters that the host was seen to set, and the calls that a filter from before the
 * start was found to kill for. pp_sys leaves out each call of ours that would kill or trap.
 * Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_SECCOMP_GATE_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_SECCOMP_GATE_H

#include <linux/filter.h>

#include "format/common.h"

/* Whether there is anything to check a call against. */
extern _Atomic bool pp_seccomp_is_gating;

/* A filter may kill one thread, which does not end a process that has a sampler. */
extern _Atomic bool pp_seccomp_kills_threads;

/* The filter's code must last. Returns its number, or -1 if there is no room. */
int pp_seccomp_add(const struct sock_fprog *filter, bool binds_sampler);

/* The kernel has refused the filter with that number. */
void pp_seccomp_cancel(int number);

/* Leave out this call from now on, whatever its arguments, and on every thread. */
void pp_seccomp_forbid(unsigned call);

/* How many of the added filters bind the sampler. */
uint32_t pp_seccomp_count_on_sampler(void);

/* They all bind the sampler from now on: it inherits them, or gets them by TSYNC. */
void pp_seccomp_bind_sampler(void);

/* A filter that one of the host's threads has set is taken to bind all of them. */
bool pp_seccomp_allows(long number, const long *arguments);

#endif
