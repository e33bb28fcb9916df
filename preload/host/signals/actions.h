/*
 * The actions of signals. sigaction and its older forms are interposed: for our signal they read
 * and write only what the host believes. Context: the program's threads, in their handlers too.
 */
#ifndef PP_PRELOAD_HOST_SIGNALS_ACTIONS_H
#define PP_PRELOAD_HOST_SIGNALS_ACTIONS_H

#include "preload/signal_safe/pure/common.h"

/* Install the handler for `number`, and give back the signal that was ours before, if any. */
void pp_actions_take_signal(int number);

/* If the host believes our signal to be ignored, which an exec keeps, ignore it and return true. */
bool pp_actions_ignore_for_exec(void);
void pp_actions_exec_failed(void);

#endif
