/* The gaps of a Poisson process. No floating point, whose flags and traps are the host's. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_PURE_POISSON_H
#define PP_PRELOAD_SIGNAL_SAFE_PURE_POISSON_H

#include "format/common.h"

/*
 * From 64 random bits, an exponentially distributed number with this mean, rounded down. So a
 * block of size S is larger than the gap with a chance of 1 - exp(-S / mean).
 */
uint64_t pp_poisson_gap(uint32_t mean, uint64_t random);

#endif
