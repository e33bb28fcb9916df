/* Giving the host the instances of our signal that are its own. Context: the handler. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_FORWARD_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_FORWARD_H

#include <signal.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/thread.h"

/* As pp_deliver, or leave it pending if the host believes it blocked. `thread` may be NULL. */
void pp_forward_signal(struct pp_thread *thread, siginfo_t *info, ucontext_t *context,
		       struct pp_delivery *delivery);

/*
 * After a sample: whether the host has just sent the thread this signal, which the kernel may have
 * dropped for the sample's. `info` then becomes that of the host's instance, to be forwarded.
 */
bool pp_forward_take_owed(struct pp_thread *thread, siginfo_t *info);

/* For an instance of the host's: whether a sample's signal has been forwarded in its place. */
bool pp_forward_is_duplicate(struct pp_thread *thread, const siginfo_t *info);

#endif
