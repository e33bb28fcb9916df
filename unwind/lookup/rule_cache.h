/*
 * The cache of unwind rules that all threads share: set-associative, with a set in each cache line
 * and a whole entry in each word, so that an entry cannot tear. Async-signal-safe and lock-free.
 *
 * The key is an address and a salt, which is a hash of all else that the rule depends on. Nothing
 * is ever invalidated: when the code changes so does the salt, and old entries no longer match. A
 * salt of 0 turns the cache off.
 */
#ifndef PP_UNWIND_LOOKUP_RULE_CACHE_H
#define PP_UNWIND_LOOKUP_RULE_CACHE_H

#include <stdatomic.h>

#include "format/hash.h"
#include "unwind/arch.h"

enum { PP_RULE_SET_BITS = 10, PP_RULE_WAYS = 8 };

/*
 * An entry has a tag above the packed rule. Set and tag together tell apart any two keys of
 * this many bits that have the same salt. Higher keys are not cached.
 */
enum { PP_RULE_KEY_BITS = PP_RULE_SET_BITS + 64 - PP_RULE_BITS };

/* Addresses in one instruction share their rule, as far as alignment shows which those are. */
static inline uint64_t pp_rule_cache_key(uint64_t avma)
{
	return avma / PP_INSTRUCTION_ALIGNMENT;
}

/* All zeros is empty. */
struct pp_rule_cache {
	_Alignas(PP_CACHE_LINE_BYTES) _Atomic uint64_t sets[1 << PP_RULE_SET_BITS][PP_RULE_WAYS];
};

/* The low bits of the key, permuted by a hash of the others, which the tag has. */
static inline size_t pp_rule_cache_set(uint64_t avma)
{
	uint64_t key = pp_rule_cache_key(avma);
	uint64_t scatter = (key >> PP_RULE_SET_BITS) * PP_GOLDEN_RATIO >> (64 - PP_RULE_SET_BITS);

	return (key ^ scatter) % (1 << PP_RULE_SET_BITS);
}

static inline uint64_t pp_rule_cache_tag(uint64_t avma, uint64_t salt)
{
	return (pp_rule_cache_key(avma) >> PP_RULE_SET_BITS << PP_RULE_BITS ^ salt) >> PP_RULE_BITS;
}

static inline void pp_rule_cache_prefetch(const struct pp_rule_cache *cache, uint64_t avma)
{
	__builtin_prefetch(&cache->sets[pp_rule_cache_set(avma)]);
}

/* The kind is PP_RULE_NONE if there is no entry. */
static inline struct pp_rule pp_rule_cache_get(const struct pp_rule_cache *cache, uint64_t avma,
					       uint64_t salt)
{
	const _Atomic uint64_t *set = cache->sets[pp_rule_cache_set(avma)];
	uint64_t tag = pp_rule_cache_tag(avma, salt), found = 0;

	/* A branch on which way holds it would be mispredicted, so all are looked at. */
	for (unsigned way = 0; way < PP_RULE_WAYS; way++) {
		uint64_t entry = atomic_load_explicit(&set[way], memory_order_relaxed);

		found = entry >> PP_RULE_BITS == tag ? entry : found;
	}
	if (salt == 0 || pp_rule_cache_key(avma) >> PP_RULE_KEY_BITS)
		found = 0;
	return pp_rule_unpack(found);
}

/* A rule that cannot be packed is not kept. In a full set, a random entry makes room. */
void pp_rule_cache_put(struct pp_rule_cache *cache, uint64_t avma, uint64_t salt,
		       struct pp_rule rule);

/* Take the page faults of the cache now. Other threads may be using it. */
void pp_rule_cache_prefault(struct pp_rule_cache *cache);

#endif
