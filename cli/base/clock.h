/* The clocks that deadlines and costs go by. */
#ifndef PP_CLI_BASE_CLOCK_H
#define PP_CLI_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* 0 if there is no such clock. */
static inline uint64_t pp_clock_read_ns(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static inline uint64_t pp_monotonic_ns(void)
{
	return pp_clock_read_ns(CLOCK_MONOTONIC);
}

#endif
