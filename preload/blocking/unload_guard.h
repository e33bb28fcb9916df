/*
 * Keeps dlclose from unmapping an object while the sampler reads its unwind tables in place. A
 * handler needs no such guard: it reads only objects that its own thread is running in.
 * Context: each function names its side.
 */
#ifndef PP_PRELOAD_BLOCKING_UNLOAD_GUARD_H
#define PP_PRELOAD_BLOCKING_UNLOAD_GUARD_H

#include "format/common.h"

/* For the sampler. False if an unload is under way. */
bool pp_unload_guard_try(void);
void pp_unload_guard_release(void);

/* On a host thread, after pp_modules_begin_unload. The sampler takes no lock, and is soon done. */
void pp_unload_guard_wait(void);

#endif
