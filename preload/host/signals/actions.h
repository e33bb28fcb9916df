/*
 * The actions of signals, as signal_safe/state/host_signals.h describes them. sigaction is
 * interposed. Context: the program's threads, in their handlers too.
 */
#ifndef PP_PRELOAD_HOST_SIGNALS_ACTIONS_H
#define PP_PRELOAD_HOST_SIGNALS_ACTIONS_H

#include <stdbool.h>

#include "format/common.h"
#include "preload/signal_safe/arch/arch.h"

/* Install the handler for `number`, and give back the signal that was ours before, if any. */
void pp_actions_take_signal(int number);

/* Install the actions that the host believes in, and leave all later ones alone. */
void pp_actions_give_back(void);

/* False in a process that the library stays out of. */
bool pp_actions_are_emulated(void);

/* For syscall(SYS_rt_sigaction), whose result it returns. */
long pp_actions_call(int number, const struct pp_kernel_action *action,
		     struct pp_kernel_action *old_ret);

/* If the host believes our signal to be ignored, which an exec keeps, ignore it and return true. */
bool pp_actions_ignore_for_exec(void);
void pp_actions_exec_failed(void);

#endif
