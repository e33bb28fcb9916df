/*
 * Sharing one signal with the host. Our handler stays installed and our signal unblocked, while
 * the host reads back the action and masks that it set and gets the instances that are its own.
 */
#ifndef PP_PRELOAD_HOST_SIGNALS_SIGNALS_H
#define PP_PRELOAD_HOST_SIGNALS_SIGNALS_H

#include <signal.h>
#include <ucontext.h>

#include "preload/signal_safe/state/thread.h"

/* SIGURG, which is ignored by default and which debuggers pass in silence; or else SIGPROF. */
extern _Atomic int pp_signal;

/*
 * The host's handler gets our instances too. One of its own is dropped by the kernel if one of ours
 * is pending, and Go, which takes spare ones in its stride, would then never preempt that thread.
 */
extern _Atomic bool pp_host_shares_signal;

static inline uint64_t pp_signal_bit(int number)
{
	return UINT64_C(1) << (number - 1);
}

/* The part of a set that the kernel uses. */
#define PP_SIGNAL_BITS(set) ((set)->__val[0])

/* signal_actions.c */

/* Install the handler for `number`, and give back the signal that was ours before, if any. */
void pp_actions_take_signal(int number);
void pp_signals_after_fork(void);

/* Whether the host has asked for our signal to be ignored, which an exec must keep. */
bool pp_actions_ignore_for_exec(void);
void pp_actions_exec_failed(void);

/* Whether the handler was taken away by a direct system call. */
bool pp_handler_was_removed(void);

/* In the handler: do with the signal what the host would have had done. */
void pp_signals_forward(int number, siginfo_t *info, ucontext_t *context);

/* In the handler: do not restart a call that a waiting signal of the host's was to interrupt. */
void pp_signals_keep_interruption(ucontext_t *context);

/* In the handler, after EINTR: do not end a wait for which none of the host's handlers has run. */
void pp_signals_keep_waiting(ucontext_t *context);

/* signal_masks.c */

/* Whether the host believes our signal to be blocked on this thread, given the real mask. */
bool pp_masks_host_blocks(uint64_t real_mask);

/* The same, for the mask that a new thread would inherit now. */
bool pp_masks_for_new_thread(void);

/* Really unblock our signal on this thread, and remember whether the host had it blocked. */
void pp_masks_begin_emulation(bool is_blocked_too);

/* Make the real mask what the host believes it to be. True if that blocked our signal. */
bool pp_masks_make_real(void);
void pp_masks_resume_emulation(void);

/* altstack.c */

void pp_altstack_install(struct pp_thread *thread);
bool pp_altstack_remove(void);

/* The handler that stands in for each of the host's that asks for the alternate stack. */
extern _Atomic sighandler_t pp_altstack_handlers[NSIG];
void pp_altstack_enter(int number, siginfo_t *info, void *context);

/* Install the host's own for a while, if ours stands in for it; and ours again. */
bool pp_altstack_use_hosts(void);
void pp_altstack_use_ours(void);

#endif
