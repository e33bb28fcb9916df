/*
 * Alternate signal stacks. The handler needs one that has room for it under any handler of the
 * host's, so ours replaces the host's, unless that is large itself. sigaltstack is interposed, and
 * reports the host's own. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_SIGNALS_ALTSTACK_H
#define PP_PRELOAD_HOST_SIGNALS_ALTSTACK_H

#include "preload/signal_safe/state/thread.h"

/* On a thread that begins, and on one that ends. False if it is in use. */
void pp_altstack_install(struct pp_thread *thread);
bool pp_altstack_remove(void);

/* Install the host's own for a while, if ours has replaced it. Returns whether it had. */
bool pp_altstack_use_hosts(void);
void pp_altstack_use_ours(void);

#endif
