/*
 * The handler of our signal. It runs with every signal blocked but SIGSEGV and SIGBUS, and as a
 * rule on the library's alternate stack. The exceptions are a stack that the host has really
 * installed (see host/signals/altstack.h), and the first signal of an adopted thread.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_HANDLER_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_HANDLER_H

#include <signal.h>

void pp_handler(int number, siginfo_t *info, void *context);

#endif
