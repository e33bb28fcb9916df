#include "unwind/aarch64/lazy_binding.h"

#include "unwind/aarch64/decode.h"

/* _dl_runtime_resolve: a landing pad; stp x8, x9, [sp, #-208]! */
static bool is_at_resolver(const struct pp_code_reader *code, uint64_t pc)
{
	return pp_code_word(code, pc + 4) == 0xa9b327e8 && pp_code_word(code, pc) >> 12 == 0xd5032;
}

bool pp_lazy_binding_rule(const struct pp_code_reader *code, uint64_t pc, struct pp_rule *rule_ret)
{
	enum { PUSHED_BYTES = 16, INSTRUCTIONS_AFTER_PUSH = 4 };
	const uint32_t push = 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */
	bool has_pushed = is_at_resolver(code, pc);
	struct pp_instruction jump;

	for (uint64_t back = 1; back <= INSTRUCTIONS_AFTER_PUSH && !has_pushed; back++)
		has_pushed = pp_code_word(code, pc - 4 * back) == push &&
			     pp_code_is_stub(code, pc - 4 * back + 4, &jump);
	if (!has_pushed && pp_code_word(code, pc) != push && pp_code_word(code, pc + 4) != push)
		return false;
	*rule_ret = pp_rule_at_entry(PP_RULE_CODE_SP);
	rule_ret->cfa_offset = has_pushed ? PUSHED_BYTES : 0;
	return true;
}
