#include "unwind/lookup/rule_cache.h"

/* A set is one cache line. */
_Alignas(4096) _Atomic uint64_t pp_rule_cache[1 << PP_RULE_SET_BITS][PP_RULE_WAYS];

PP_HOT void pp_rule_cache_put(uint64_t avma, uint64_t salt, struct pp_rule rule)
{
	_Atomic uint64_t *set = pp_rule_cache_set(avma);
	uint64_t words = (uint32_t)rule.cfa_offset / 8, entry = pp_rule_cache_tag(avma, salt);
	uint64_t random = entry;
	unsigned used = 0;

	if (salt == 0 || avma >> (PP_RULE_SET_BITS + 64 - PP_RULE_BITS) ||
	    rule.cfa_offset % 8 != 0 || words >> PP_RULE_OFFSET_BITS)
		return;
	entry = entry << PP_RULE_OFFSET_BITS | words;
	entry = entry << PP_RULE_SLOT_BITS | rule.fp_slot;
	entry = entry << PP_RULE_KIND_BITS | rule.kind;
	for (unsigned way = 0; way < PP_RULE_WAYS; way++) {
		uint64_t old = atomic_load_explicit(&set[way], memory_order_relaxed);

		used += old != 0;
		random = (random + old) * PP_GOLDEN_RATIO;
	}
	atomic_store_explicit(&set[used < PP_RULE_WAYS ? used : (random >> 48) % PP_RULE_WAYS],
			      entry, memory_order_relaxed);
}

void pp_rule_cache_prefault(void)
{
	enum { SETS_IN_A_PAGE = 4096 / sizeof(*pp_rule_cache) };

	for (unsigned set = 0; set < 1 << PP_RULE_SET_BITS; set += SETS_IN_A_PAGE)
		atomic_fetch_or(&pp_rule_cache[set][0], 0);
}
