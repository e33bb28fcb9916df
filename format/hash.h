/* Multiplicative hashing, for every table of ours. */
#ifndef PP_FORMAT_HASH_H
#define PP_FORMAT_HASH_H

#include <stdint.h>

/* 2^64 divided by the golden ratio. The recording format depends on this value. */
#define PP_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* The high bits are the best mixed, so take an index from those. */
static inline uint64_t pp_hash_pair(uint64_t one, uint64_t other)
{
	uint64_t hash = one * PP_GOLDEN_RATIO + other;

	return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

/* FNV-1a. The library and the broker must agree on it. */
static inline uint64_t pp_hash_text(const char *text)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	while (*text)
		hash = (hash ^ (unsigned char)*text++) * UINT64_C(0x100000001b3);
	return hash;
}

#endif
