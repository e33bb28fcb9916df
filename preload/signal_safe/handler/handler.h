/*
 * The signal handler. It runs with every signal blocked, and as a rule on the library's alternate
 * stack. The exceptions are a host's stack that was not replaced (see host/signals/altstack.c), and
 * the first signal of an adopted thread.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_HANDLER_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_HANDLER_H

#include <signal.h>

void pp_handler(int number, siginfo_t *info, void *context);

#endif
