/*
 * Names of threads beyond the 15 bytes that the kernel keeps. The kernel's name stays the one that
 * counts: the whole one is used only while that is short for it. So a renaming that nobody told us
 * of is not missed. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_THREAD_NAME_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_THREAD_NAME_H

#include "preload/signal_safe/state/thread.h"

/* On the thread itself, before or after the kernel is told. `thread` may be NULL. */
void pp_thread_name_set_whole(struct pp_thread *thread, const char *name);

/* The thread's whole name if `kernels` is short for that, and else `kernels`. */
const char *pp_thread_name_complete(const struct pp_thread *thread, const char *kernels);

#endif
