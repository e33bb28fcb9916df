/*
 * Including this lets a file make every system call of syscalls.def, and not just the signal-safe.
 */
#ifndef PP_PRELOAD_BLOCKING_SYS_H
#define PP_PRELOAD_BLOCKING_SYS_H

#include "preload/signal_safe/base/sys.h"

#undef PP_SYSCALL_IS_ALLOWED
#define PP_SYSCALL_IS_ALLOWED(class) true

#endif
