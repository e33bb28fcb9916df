/*
 * The host's signals, as it believes them to be. It reads back the actions, masks and alternate
 * stacks that it set, and its handlers run where and how the kernel would have run them. In truth:
 *
 *  - our signal has our handler, and stays unblocked;
 *  - SIGSEGV and SIGBUS always have a handler, so that a fault in a walk can be caught;
 *  - each handler of the host's is entered through a stand-in (handler/stand_in.h);
 *  - the installed alternate stack is ours.
 *
 * host/signals/ writes this state, and that in struct pp_thread_signals; handler/ acts on it.
 * Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_HOST_SIGNALS_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_HOST_SIGNALS_H

#include <signal.h>
#include <stdatomic.h>

#include "format/common.h"
#include "preload/signal_safe/arch/arch.h"

/* SIGURG, which is ignored by default and which debuggers pass in silence; or else SIGPROF. */
extern _Atomic int pp_signal;

/*
 * The host's handler gets our instances too. Go needs that: it preempts goroutines with SIGURG, the
 * kernel drops an instance of Go's while one of ours is pending, and spare ones do Go no harm.
 */
extern _Atomic bool pp_host_shares_signal;

/*
 * Go finds our alternate stack by a direct system call, takes it for the host's, and has handlers
 * run on it, since a goroutine's stack has no room. So once it is seen, no signal frame is moved.
 */
extern _Atomic bool pp_host_has_go;

/* False while the installed action for SIGSEGV or SIGBUS is no stand-in. */
extern _Atomic bool pp_faults_are_caught;

struct pp_host_action {
	_Atomic sighandler_t handler;
	_Atomic uint64_t mask;
	_Atomic unsigned flags;
};

/* The action that the host has set for our signal. */
extern struct pp_host_action pp_host_action;

/*
 * Set in the ss_flags of a context that shows the host's alternate stack. rt_sigreturn installs the
 * stack that it finds there, but keeps the present one if a flag is unknown.
 */
enum { PP_SS_NOT_INSTALLED = 1 << 30 };

static inline bool pp_is_function(const void *handler)
{
	return handler != SIG_DFL && handler != SIG_IGN;
}

static inline bool pp_is_fault_signal(int number)
{
	return number == SIGSEGV || number == SIGBUS;
}

/* As the kernel's on_sig_stack. */
static inline bool pp_is_on_stack(const stack_t *stack, uintptr_t sp)
{
	return sp - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

/* The action that the kernel has. If that cannot be read, one with some function and no flags. */
struct pp_kernel_action pp_real_action(int number);

/* Whether the host has taken our handler away, by a direct system call. */
bool pp_handler_was_removed(void);

#endif
