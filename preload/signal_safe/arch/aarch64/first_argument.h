/*
 * Finding what x0 held before a system call, by doing again the instruction that set it. Compilers
 * put that shortly before svc, and its source is mostly still there. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ARCH_AARCH64_FIRST_ARGUMENT_H
#define PP_PRELOAD_SIGNAL_SAFE_ARCH_AARCH64_FIRST_ARGUMENT_H

#include "preload/signal_safe/arch/arch.h"

/* `state` is that just after svc. False if the code does not show the value. */
bool pp_first_argument(const mcontext_t *state, pp_address_test *is_readable, long *value_ret);

#endif
