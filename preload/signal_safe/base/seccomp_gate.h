/*
 * The host's seccomp filters. The library runs them on each of its own system calls first, and
 * leaves out those that would kill or trap. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_SECCOMP_GATE_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_SECCOMP_GATE_H

#include <linux/filter.h>

#include "preload/signal_safe/base/sys.h"

extern _Atomic uint32_t pp_seccomp_count;

/* A new image would be punished for what the library does when it starts. */
extern _Atomic bool pp_seccomp_forbids_start;

/* A filter may kill one thread, which does not end a process that has a sampler. */
extern _Atomic bool pp_seccomp_kills_threads;

/* What a filter returns for a call with six arguments. One that is malformed kills. */
uint32_t pp_seccomp_run(const struct sock_fprog *filter, long number, const long *arguments);

/* Whether the call is let through, or at worst fails with an errno. */
bool pp_seccomp_is_harmless(uint32_t verdict);

/* Keeps a copy, and returns its number; or -1 if there is no room. */
int pp_seccomp_add(const struct sock_fprog *filter, bool binds_sampler);
void pp_seccomp_cancel(int number);

/* A sampler that is started from now on inherits them all. */
void pp_seccomp_bind_sampler(void);

bool pp_seccomp_allows(long number, const long *arguments);

#endif
