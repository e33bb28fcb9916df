/*
 * The system calls of syscalls.def as a seccomp filter sees them: each with the arguments that
 * filters look at, and with others that make it fail or do nothing. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_SANDBOX_CALLS_H
#define PP_PRELOAD_HOST_SANDBOX_CALLS_H

#include <stdbool.h>
#include <stddef.h>

#include "preload/signal_safe/base/sys.h"

struct pp_listed_call {
	enum pp_syscall number;
	long arguments[6];
};

/* One that is made in several forms comes once for each. False if `index` is past the last. */
bool pp_listed_call(size_t index, struct pp_listed_call *call_ret);

/* Whether the library cannot start without it. Without any other, some feature is missing. */
bool pp_call_is_essential(enum pp_syscall number);

#endif
