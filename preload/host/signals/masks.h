/*
 * Signal masks. pthread_sigmask and sigprocmask are interposed, and keep our signal unblocked, as
 * signal_safe/pure/mask.h describes. Context: the program's threads, in their handlers too.
 */
#ifndef PP_PRELOAD_HOST_SIGNALS_MASKS_H
#define PP_PRELOAD_HOST_SIGNALS_MASKS_H

#include <signal.h>

#include "format/common.h"

/*
 * Really unblock our signal. The host believes it blocked if it was, or if `is_believed_blocked`.
 */
void pp_masks_begin_emulation(bool is_believed_blocked);

/* Whether the host believes our signal to be blocked on this thread. */
bool pp_masks_host_blocks_ours(void);

/* Make the real mask what the host believes it to be. True if that blocked our signal. */
bool pp_masks_make_real(void);

/* Undo that. */
void pp_masks_resume_emulation(void);

/* For syscall(SYS_rt_sigprocmask), whose result it returns. */
long pp_masks_call(int how, const uint64_t *set, uint64_t *old_ret);

/*
 * The thread is about to take this mask by a direct call. If the host can go on believing that our
 * signal is blocked, that is taken out of it.
 */
void pp_masks_prepare(sigset_t *mask);

#endif
