/* The start and end of the host's threads. Context: those threads themselves. */
#ifndef PP_PRELOAD_HOST_THREADS_LIFETIME_H
#define PP_PRELOAD_HOST_THREADS_LIFETIME_H

#include "preload/signal_safe/state/thread.h"

/* In a forked child, on its one thread. */
void pp_lifetime_enter_child(void);

/* On a thread that libc has just started for the host. */
void pp_lifetime_enter_late(void);

/* This thread is about to make the exit call itself. */
void pp_lifetime_exit_directly(int code);

/* On a new thread that runs on `stack_size` bytes from glibc: take this claimed block. */
void pp_lifetime_enter(struct pp_thread *thread, size_t stack_size);

/* A claimed block, or NULL if there is none or the thread's end could not be seen. */
struct pp_thread *pp_lifetime_claim(void);

#endif
