/* Giving the host the instances of our signal that are its own. Context: the handler. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_FORWARD_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_FORWARD_H

#include <signal.h>
#include <ucontext.h>

/* Do with the signal what the kernel would have, by the action and mask that the host has set. */
void pp_forward_signal(int number, siginfo_t *info, ucontext_t *context);

#endif
