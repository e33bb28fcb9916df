/*
 * Keeping our signal from changing how the host's blocking calls end. A sampling signal is never
 * raised in a blocked thread, but one that is raised just before a call blocks is delivered when
 * the call is woken. Context: the handler.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_RESTART_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_RESTART_H

#include <ucontext.h>

#include "preload/signal_safe/state/thread.h"

/*
 * For a call that the kernel is about to restart. It went by the SA_RESTART of the first handler,
 * which is ours. If a pending signal of the host's was meant to interrupt the call, this does.
 */
void pp_restart_cancel_if_interrupted(ucontext_t *context);

/*
 * For a call that has failed with EINTR: make it again if none of the host's handlers has run. Our
 * signal alone can do that only to io_uring_enter, and to the waits that set a mask: sigsuspend,
 * ppoll, pselect and epoll_pwait. Where the registers and the code do not tell which call it was,
 * that is left to the interposed function (host/signals/waits.h). `thread` may be NULL.
 */
void pp_restart_interrupted_wait(struct pp_thread *thread, ucontext_t *context);

/* For a call that has failed with EINTR for a handler of the host's: see that it stays so. */
void pp_restart_keep_interrupted(struct pp_thread *thread, ucontext_t *context);

/* The mask that a system call sets for as long as it waits. False if it sets none. */
bool pp_wait_mask_of(long call, const long *arguments, uint64_t *mask_ret);

#endif
