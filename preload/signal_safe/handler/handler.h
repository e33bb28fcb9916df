/* The signal handler. It runs on the library's alternate stack, with every signal blocked. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_HANDLER_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_HANDLER_H

#include <signal.h>

void pp_handler(int number, siginfo_t *info, void *context);

#endif
