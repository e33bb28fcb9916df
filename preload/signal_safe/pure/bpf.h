/* An interpreter for seccomp filters, which are classic BPF. Pure functions. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_PURE_BPF_H
#define PP_PRELOAD_SIGNAL_SAFE_PURE_BPF_H

#include <linux/filter.h>

#include "format/common.h"

/* What a filter returns for a system call with six arguments. One that is malformed kills. */
uint32_t pp_bpf_run(const struct sock_fprog *filter, long number, const long *arguments);

/* Whether a call with this verdict is let through, or at worst fails with an errno. */
bool pp_bpf_is_harmless(uint32_t verdict);

/* Whether the filter has a way to return SECCOMP_RET_KILL_THREAD. */
bool pp_bpf_may_kill_thread(const struct sock_fprog *filter);

#endif
