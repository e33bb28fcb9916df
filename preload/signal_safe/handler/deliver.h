/* Doing with a signal what the kernel would have, by what the host has set. Context: a handler. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_DELIVER_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_DELIVER_H

#include <signal.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/thread.h"

/*
 * Have the action's handler entered, on the stack and with the mask that it expects; or take the
 * default action. `thread` and `context` may be NULL. The caller sets `delivery->sets_mask` if the
 * installed action has blocked every signal, as it must if it has SA_ONSTACK.
 */
void pp_deliver(struct pp_thread *thread, const struct pp_host_action *action, int number,
		siginfo_t *info, ucontext_t *context, struct pp_delivery *delivery);

/* Block the signal in the code that it interrupted, and make it pending again. */
void pp_deliver_later(int number, siginfo_t *info, ucontext_t *context);

#endif
