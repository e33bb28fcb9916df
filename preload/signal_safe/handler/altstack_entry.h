/*
 * The handler that stands in for each of the host's that asks for the alternate stack.
 * Context: the host's signal handlers; async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_HANDLER_ALTSTACK_ENTRY_H
#define PP_PRELOAD_SIGNAL_SAFE_HANDLER_ALTSTACK_ENTRY_H

#include <signal.h>

#include "preload/signal_safe/state/thread.h"

/* What our handler needs of an alternate stack, under any handler of the host's. */
enum { PP_HANDLER_ROOM = 32 << 10 };

/* A host's alternate stack of up to this size is replaced by ours. A larger one is shared. */
enum { PP_LARGEST_REPLACED_ALTSTACK = PP_ALTSTACK_SIZE - 2 * PP_HANDLER_ROOM };

/* Calls the one in pp_altstack_handlers. */
void pp_altstack_enter(int number, siginfo_t *info, void *context);

#endif
