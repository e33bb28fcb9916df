/*
 * Stacks for the waits of a process that is not dumpable, as after PR_SET_DUMPABLE or a change of
 * user. The kernel then gives the "syscall" file of each new thread to root, and nothing else tells
 * where a blocked thread's stack ends. So in wall mode the program's imports of libc's blocking
 * functions are wrapped, and each thread notes the call that it is in (`noted_call` in thread.h).
 *
 * Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_THREADS_NOTED_CALLS_H
#define PP_PRELOAD_HOST_THREADS_NOTED_CALLS_H

#include <stdbool.h>

/*
 * Call before a thread or a process is made. Imports are wrapped only until the first thread,
 * since another could be in the middle of loading an object.
 */
void pp_noted_calls_prepare(bool makes_thread);

#endif
