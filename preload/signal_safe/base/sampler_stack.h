/* The sampler thread's stack, by which code can tell that it runs there. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_SAMPLER_STACK_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_SAMPLER_STACK_H

#include "preload/signal_safe/pure/common.h"

/* Where the stack begins; it grows down from there. */
void *pp_sampler_stack_top(void);

/* Its lowest page, which is made a guard page. */
void *pp_sampler_stack_bottom(void);

bool pp_on_sampler(void);

#endif
