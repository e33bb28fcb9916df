/*
 * Claiming and releasing the blocks of threads. Context: any thread, but not in our handler. A
 * forked child keeps only the block of the thread that forked, claimed anew.
 */
#ifndef PP_PRELOAD_BLOCKING_THREAD_POOL_H
#define PP_PRELOAD_BLOCKING_THREAD_POOL_H

#include "preload/signal_safe/state/thread.h"

/* A block in its first state, or NULL. The sampler gets NULL rather than wait. */
struct pp_thread *pp_thread_claim(void);

/* For the block's owner: see the states in thread.h. */
void pp_thread_release(struct pp_thread *thread);

#endif
