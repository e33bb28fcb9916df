#include "unwind/rule.h"

/* A set is one cache line. */
_Alignas(64) struct pp_rule_entry pp_rule_cache[1 << PP_RULE_SET_BITS][PP_RULE_WAYS];

void pp_rule_remember(uint64_t avma, uint64_t salt, struct pp_rule rule)
{
	struct pp_rule_entry *set = pp_rule_set(avma);
	uint64_t word = (union pp_rule_word){ rule }.word;
	uint64_t check = pp_rule_check(avma, salt, word);
	uint64_t random = check;
	unsigned way = 0;

	if (salt == 0)
		return;
	for (; way < PP_RULE_WAYS && set[way].rule != 0; way++)
		random = (random + set[way].check) * PP_GOLDEN_RATIO;
	if (way == PP_RULE_WAYS)
		way = (random >> 48) % PP_RULE_WAYS;
	atomic_store_explicit(&set[way].rule, word, memory_order_relaxed);
	atomic_store_explicit(&set[way].check, check, memory_order_relaxed);
}
