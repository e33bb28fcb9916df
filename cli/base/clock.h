/* The clock that deadlines go by. */
#ifndef PP_CLI_BASE_CLOCK_H
#define PP_CLI_BASE_CLOCK_H

#include "outside/proc/task.h"

static inline uint64_t pp_monotonic_ns(void)
{
	return pp_read_clock_ns(CLOCK_MONOTONIC);
}

#endif
