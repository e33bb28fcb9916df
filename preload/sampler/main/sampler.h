/*
 * The sampler thread. libc does not know it; it has every signal blocked, and its own descriptors
 * and working directory ("/"). Its stack has 256 KB. Code that runs there uses no libc and no
 * thread-local storage, and never waits for the host.
 */
#ifndef PP_PRELOAD_SAMPLER_MAIN_SAMPLER_H
#define PP_PRELOAD_SAMPLER_MAIN_SAMPLER_H

#include "preload/signal_safe/state/component.h"

/* The thread's body. It replies to the mailbox once it has opened the recording. */
_Noreturn void pp_sampler_main(void);

/* In a job: write everything out, and end the thread after it. */
void pp_sampler_leave(enum pp_detach_reason reason, int wait_status);

/* In a job: do no rounds until this is called again, or for PP_PATIENCE_NS. */
void pp_sampler_hold(bool is_held);

#endif
