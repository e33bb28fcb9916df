/* The start and end of the host's threads, on those threads. */
#ifndef PP_PRELOAD_HOST_THREADS_LIFETIME_H
#define PP_PRELOAD_HOST_THREADS_LIFETIME_H

#include <stdbool.h>

/* In the constructor. `stack_top` is an address above the first thread's frames. */
void pp_lifetime_start(const void *stack_top);
void pp_lifetime_after_fork(void);

/* On a thread that libc has just started for the host. */
void pp_lifetime_enter_late(void);

/* Whether this is the only thread of the host's that the library knows of. */
bool pp_lifetime_is_alone(void);

/* This thread is about to make the exit call itself. */
void pp_lifetime_exit_directly(int code);

#endif
