/*
 * The handler that is installed in place of each of the host's, and for SIGSEGV and SIGBUS in any
 * case. It catches the faults of our own walks, and hands all else on (deliver.h), leaving no frame
 * of its own under the host's handler. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_STAND_IN_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_STAND_IN_H

#include <signal.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/pure/common.h"

void pp_stand_in(int number, siginfo_t *info, void *context);

/* The action to install for one of the host's. Its restorer is left to the caller. */
struct pp_kernel_action pp_stand_in_action(int number, void *handler, unsigned flags,
					   uint64_t mask);

#endif
