/*
 * Alternate signal stacks. The kernel has ours, so that a sample needs no room on any stack of the
 * host's. sigaltstack is interposed and only remembers the host's, onto which handler/deliver.h
 * moves the frames of the host's signals. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_SIGNALS_ALTSTACK_H
#define PP_PRELOAD_HOST_SIGNALS_ALTSTACK_H

#include <stdbool.h>

#include "preload/signal_safe/state/thread.h"

/* On a thread that begins. */
void pp_altstack_install(struct pp_thread *thread);

/* On one that ends: install the host's, if it has one. False if ours is in use. */
bool pp_altstack_remove(const struct pp_thread *thread);

#endif
