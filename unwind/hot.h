/*
 * A signal handler runs on cold caches, and waits for each line and page that it touches. So the
 * code that most samples need lies together, and data is asked for ahead of its use.
 */
#ifndef PP_UNWIND_HOT_H
#define PP_UNWIND_HOT_H

#include <stddef.h>

#define PP_HOT __attribute__((section("pp_hot")))
#define PP_HOT_DATA __attribute__((section("pp_hot_data")))

/* Keeps code that few samples need out of the lines and pages that all of them touch. */
#define PP_RARE __attribute__((cold, noinline))

enum { PP_CACHE_LINE_BYTES = 64 };

/* Any address will do: this never faults. */
static inline void pp_prefetch(const void *start, size_t size)
{
	for (size_t offset = 0; offset < size; offset += PP_CACHE_LINE_BYTES)
		__builtin_prefetch((const void *)((size_t)start + offset), 0, 2);
}

static inline void pp_prefetch_hot_data(void)
{
	extern __attribute__((visibility("hidden"))) char __start_pp_hot_data[],
		__stop_pp_hot_data[];

	pp_prefetch(__start_pp_hot_data, (size_t)__stop_pp_hot_data - (size_t)__start_pp_hot_data +
						 PP_CACHE_LINE_BYTES - 1);
}

#endif
