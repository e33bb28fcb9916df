#include "unwind/lookup/rule_cache.h"

PP_HOT void pp_rule_cache_put(struct pp_rule_cache *cache, uint64_t avma, uint64_t salt,
			      struct pp_rule rule)
{
	_Atomic uint64_t *set = cache->sets[pp_rule_cache_set(avma)];
	uint64_t tag = pp_rule_cache_tag(avma, salt), random = tag, packed;
	unsigned used = 0;

	if (salt == 0 || pp_rule_cache_key(avma) >> PP_RULE_KEY_BITS ||
	    !pp_rule_pack(rule, &packed))
		return;
	/* Ways fill in order. A hash of the set's contents serves as a random number. */
	for (unsigned way = 0; way < PP_RULE_WAYS; way++) {
		uint64_t old = atomic_load_explicit(&set[way], memory_order_relaxed);

		used += old != 0;
		random = (random + old) * PP_GOLDEN_RATIO;
	}
	atomic_store_explicit(&set[used < PP_RULE_WAYS ? used : (random >> 48) % PP_RULE_WAYS],
			      tag << PP_RULE_BITS | packed, memory_order_relaxed);
}

void pp_rule_cache_prefault(struct pp_rule_cache *cache)
{
	enum { SETS = 1 << PP_RULE_SET_BITS };

	/* A write that changes nothing. The last set too, since the cache need not start a page. */
	for (unsigned set = 0; set < SETS; set += PP_LEAST_PAGE_BYTES / sizeof(*cache->sets))
		atomic_fetch_or(&cache->sets[set][0], 0);
	atomic_fetch_or(&cache->sets[SETS - 1][0], 0);
}
