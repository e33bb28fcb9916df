/*
 * The clock by which a jitdump is stamped. perf wants CLOCK_MONOTONIC in nanoseconds, but the file
 * does not say, and writers also use the time of day, CLOCK_BOOTTIME and coarser units. These lie
 * so far apart that a stamp fits the life of its process by only one of them. Async-signal-safe.
 */
#ifndef PP_FORMAT_JIT_JIT_CLOCK_H
#define PP_FORMAT_JIT_JIT_CLOCK_H

#include <stdint.h>

/* The times between which a record can have been made, and the other clocks at `now_ns`. */
struct pp_jit_times {
	uint64_t earliest_ns, now_ns; /* by CLOCK_MONOTONIC */
	uint64_t day_ns, boot_ns;
};

/* What one file's stamps have shown so far. It starts as zeros. */
struct pp_jit_clock {
	uint8_t choice;
};

/* The stamp as CLOCK_MONOTONIC nanoseconds, or 0 if it fits no clock. */
uint64_t pp_jit_clock_convert(struct pp_jit_clock *clock, const struct pp_jit_times *times,
			      uint64_t stamp);

#endif
