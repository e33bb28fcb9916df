/* The hash of this folder's own tables. */
#ifndef PP_ANALYZE_HASH_H
#define PP_ANALYZE_HASH_H

#include <stdint.h>

/* The high bits are the best. */
static inline uint64_t pp_hash_pair(uint64_t one, uint64_t other)
{
	uint64_t hash = one * UINT64_C(0x9e3779b97f4a7c15) + other;

	return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

#endif
