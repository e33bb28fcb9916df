/* The kinds of system call that matter to sampling. A number may be any, or -1. */
#ifndef PP_OUTSIDE_SAMPLING_CALLS_H
#define PP_OUTSIDE_SAMPLING_CALLS_H

#include <stdbool.h>
#include <stdint.h>

/* A call that is made in order to sleep, or to make a thread that may preempt the caller. */
bool pp_call_is_wait(int64_t number);

/*
 * Whether the kernel may not restart the thread's call, whose first argument is `fd`, after a
 * signal that has no handler. A socket's timeout does not show from outside.
 */
bool pp_call_is_fragile(int64_t number, int tid, int fd);

#endif
