/*
 * The interposed calls that send a signal. The kernel drops our signal while a sample's is pending,
 * so the thread is told that it is owed one (handler/forward.h). And a process that is about to
 * kill itself first has its samples written.
 * Context: the program's threads, in their handlers too.
 */
#ifndef PP_PRELOAD_HOST_SIGNALS_SEND_H
#define PP_PRELOAD_HOST_SIGNALS_SEND_H

#include <stdbool.h>

#include "format/common.h"

/* Before a tgkill. False if that is to fail, with the errno that this has set. */
bool pp_send_prepare(int pid, int tid, int number);

#endif
