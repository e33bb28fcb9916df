/*
 * V8 puts a copy of its built-in functions near each heap of JIT code, and runs those. A perf map
 * leaves them out, so a copy is recorded as a second place of the object that it was taken from.
 * Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RUNTIMES_V8_BUILTINS_H
#define PP_PRELOAD_SAMPLER_RUNTIMES_V8_BUILTINS_H

#include <stdbool.h>
#include <stdint.h>

#include "preload/signal_safe/pure/common.h"

/* Record this executable mapping if it is a copy that is new. */
void pp_v8_builtins_consider(uint64_t start_avma, uint64_t end_avma);

/* Whether the address is in a copy that was recorded lately. */
bool pp_v8_builtins_contain(uint64_t avma);

#endif
