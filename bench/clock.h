#ifndef PP_BENCH_CLOCK_H
#define PP_BENCH_CLOCK_H

#include <time.h>

static inline long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
