#include "preload/signal_safe/pure/poisson.h"

enum { FRACTION_BITS = 32 };

/* ln 2, with 64 bits of fraction. */
#define LN_2 UINT64_C(0xb17217f7d1cf79ab)

/* -log2(random / 2^64). Squaring a mantissa doubles its logarithm, and so gives the next bit. */
static uint64_t negative_log2(uint64_t random)
{
	unsigned zeros = __builtin_clzll(random | 1);
	uint64_t mantissa = (random | 1) << zeros, fraction = 0;

	for (unsigned i = 0; i < FRACTION_BITS; i++) {
		uint64_t square = (unsigned __int128)mantissa * mantissa >> 64;
		uint64_t bit = square >> 63;

		fraction = fraction << 1 | bit;
		mantissa = square << (1 - bit);
	}
	return ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
}

uint64_t pp_poisson_gap(uint32_t mean, uint64_t random)
{
	unsigned __int128 logarithm = (unsigned __int128)negative_log2(random) * LN_2 >> 64;

	return logarithm * mean >> FRACTION_BITS;
}
