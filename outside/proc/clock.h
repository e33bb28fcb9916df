/* The clocks of the tools. */
#ifndef PP_OUTSIDE_PROC_CLOCK_H
#define PP_OUTSIDE_PROC_CLOCK_H

#include <unistd.h>

#include "format/common.h"

/* 0 if there is no such clock. */
static inline uint64_t pp_read_clock_ns(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return pp_timespec_ns(time);
}

/* The clock that recordings and deadlines go by. */
static inline uint64_t pp_monotonic_ns(void)
{
	return pp_read_clock_ns(CLOCK_MONOTONIC);
}

/* Of a time that /proc gives in clock ticks. */
static inline uint64_t pp_ticks_ns(uint64_t ticks)
{
	return ticks * (PP_SECOND_NS / sysconf(_SC_CLK_TCK));
}

#endif
