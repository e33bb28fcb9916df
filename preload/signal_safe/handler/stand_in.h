/*
 * The handlers that are installed in place of the host's, and for SIGSEGV and SIGBUS in any case.
 * They catch the faults of our own walks, and hand all else on (deliver.h), leaving no frame of
 * their own under the host's handler.
 *
 * Each stands for one action for good. So code that has read one by a way that we do not see may
 * call it or install it again at any time. Async-signal-safe, and safe in a vfork child.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_STAND_IN_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_STAND_IN_H

#include <signal.h>
#include <stdbool.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/host_signals.h"

/*
 * Turn an action of the host's into the one to install. It stays as it is if there is no stand-in
 * left, which takes hundreds of different actions.
 */
void pp_stand_in_for(int number, struct pp_kernel_action *action);

/* The action that this handler stands for, or NULL if it is no stand-in. */
const struct pp_host_action *pp_stood_in_for(const void *handler);

/* Whether the installed handlers of SIGSEGV and SIGBUS are both stand-ins. */
bool pp_stand_ins_catch_faults(void);

#endif
