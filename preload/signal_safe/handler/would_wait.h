/*
 * Whether a system call would wait if it were made now. For such a call, EINTR is what a signal
 * that came a moment later would have brought, so it does not matter whether the call has begun.
 * Any other call must not be made to fail. Context: the handler.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_WOULD_WAIT_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_WOULD_WAIT_H

#include "preload/signal_safe/arch/arch.h"

/* For the calls that SA_RESTART restarts. False where it cannot be told, as for ioctl. */
bool pp_call_would_wait(const struct pp_context_call *call);

#endif
