/* Small things that all code without libc uses. */
#ifndef PP_FORMAT_COMMON_H
#define PP_FORMAT_COMMON_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "format/hash.h"

#define PP_COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define PP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PP_MS_NS UINT64_C(1000000)
#define PP_SECOND_NS UINT64_C(1000000000)
#define PP_NEVER UINT64_MAX

/* 32 bits that look random, from a number that varies, such as a time. */
static inline uint32_t pp_random_from(uint64_t seed)
{
	return seed * PP_GOLDEN_RATIO >> 32;
}

static inline struct timespec pp_timespec(uint64_t ns)
{
	return (struct timespec){ ns / PP_SECOND_NS, ns % PP_SECOND_NS };
}

static inline uint64_t pp_timespec_ns(struct timespec time)
{
	return time.tv_sec * PP_SECOND_NS + time.tv_nsec;
}

/* The status that waitpid gives for a process that exits with `code`. */
static inline int pp_exit_status(int code)
{
	return (code & 0xff) << 8;
}

#endif
