/* The sampler thread's stack, by which code can tell that it runs there. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_SAMPLER_STACK_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_SAMPLER_STACK_H

#include <stdbool.h>

#include "format/common.h"
#include "preload/signal_safe/arch/arch.h"

enum { PP_SAMPLER_STACK_SIZE = (256 << 10) + PP_MOST_PAGE_BYTES };

/*
 * Its lowest address, where it has a guard page; NULL before the first sampler. It is not in the
 * library's own data, all of which leak checkers and garbage collectors read.
 */
extern char *_Atomic pp_sampler_stack;

bool pp_on_sampler(void);

#endif
