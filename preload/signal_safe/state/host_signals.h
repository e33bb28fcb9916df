/*
 * Our signal, and what the host believes of it. Our handler stays installed and the signal
 * unblocked, while the host reads back the action and the masks that it set, and gets the instances
 * that are its own. host/signals/ writes this state and handler/ acts on it. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_HOST_SIGNALS_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_HOST_SIGNALS_H

#include <signal.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/pure/mask.h"

/* SIGURG, which is ignored by default and which debuggers pass in silence; or else SIGPROF. */
extern _Atomic int pp_signal;

/*
 * The host's handler gets our instances too. Go needs that: it preempts goroutines with SIGURG, the
 * kernel drops an instance of Go's while one of ours is pending, and spare ones do Go no harm.
 */
extern _Atomic bool pp_host_shares_signal;

extern __thread struct pp_host_mask pp_host_mask;

/* For each signal, the host's SA_ONSTACK handler that pp_altstack_enter stands in for. */
extern _Atomic sighandler_t pp_altstack_handlers[NSIG];

/* The action that the host has set for our signal. */
struct sigaction *pp_host_action(void);

/* One caller at a time. It leaves the old action in place for a handler that is reading that. */
void pp_host_action_set(const struct sigaction *action);

static inline bool pp_is_function(const void *handler)
{
	return handler != SIG_DFL && handler != SIG_IGN;
}

/* The action that the kernel has. If that cannot be read, one with some function and no flags. */
struct pp_kernel_action pp_real_action(int number);

/* Whether the host has taken our handler away, by a direct system call. */
bool pp_handler_was_removed(void);

#endif
