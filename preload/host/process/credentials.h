/* The sampler must have no right that the host has given up, and libc does not know to tell it. */
#ifndef PP_PRELOAD_HOST_PROCESS_CREDENTIALS_H
#define PP_PRELOAD_HOST_PROCESS_CREDENTIALS_H

#include "preload/signal_safe/base/sys.h"

/* After a direct system call has succeeded: follow it, if it changed this thread's rights. */
void pp_credentials_follow_call(long number, const long *arguments);

#endif
