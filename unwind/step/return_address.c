#include "unwind/step/return_address.h"

bool pp_follows_call(struct pp_walker *walker, uint64_t pc)
{
	struct pp_rule_cache *rules = &walker->space.caches->rules;
	uint64_t salt = pp_salt_for_jit(walker, walker->salt, PP_JIT_RETURN_ADDRESS);
	struct pp_instruction call;
	struct pp_code_reader code;
	uint64_t word;

	if (pp_rule_cache_get(rules, pc - 1, salt).kind != PP_RULE_NONE)
		return true;
	if (!pp_space_open_code(&walker->space, pc - 1, &code))
		return false;
	if (pp_code_call_before(&code, pc, &call)) {
		/* Data can look like a call, but seldom like one whose destination is mapped. */
		if (!code.is_in_object && call.destination != PP_DESTINATION_UNKNOWN &&
		    !pp_memory_word(code.memory, call.destination_avma & ~UINT64_C(7), &word))
			return false;
	} else if (!pp_code_matches(&code, pc, PP_PATTERN_SIGNAL_RETURN) &&
		   !pp_code_matches(&code, pc, PP_PATTERN_CONTEXT_START)) {
		return false;
	}
	/* Under this salt any entry means yes. */
	pp_rule_cache_put(rules, pc - 1, salt, (struct pp_rule){ .kind = PP_RULE_UNKNOWN });
	return true;
}

bool pp_is_return_address(struct pp_walker *walker, uint64_t pc)
{
	struct pp_jit_range jit;

	return pp_follows_call(walker, pc) ||
	       (pp_jit_ranges_find(walker->space.jit, pc - 1, &jit) && pc < jit.end_avma);
}
