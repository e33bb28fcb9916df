/*
 * The input is arm64 code, which is decoded and emulated from some of its instructions. Those parts
 * are plain C, and are compiled in here so that any CPU can fuzz them. Needs no seed.
 */
#include <stdlib.h>

// NOLINTBEGIN(bugprone-suspicious-include)
#include "unwind/aarch64/decode.c"
#include "unwind/aarch64/emulated_frame.c"
#include "unwind/aarch64/emulator.c"
#include "unwind/aarch64/lazy_binding.c"
// NOLINTEND(bugprone-suspicious-include)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

/* No rule may lower sp, and a call has overwritten lr. */
static void check_rule(struct pp_rule rule, bool follows_call)
{
	bool is_followed = rule.kind == PP_RULE_CODE_SP || rule.kind == PP_RULE_CODE_FP ||
			   rule.kind == PP_RULE_TAIL_CALL || rule.kind == PP_RULE_FRAME_RECORD;

	require(rule.cfa_offset >= 0);
	require(!is_followed || !follows_call || pp_slot_has_return(rule.fp_slot));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum { BASE = 0x100000, PLACES = 8, BUDGET = 300 };
	const struct pp_code_reader code = { .is_in_object = true,
					     .segment = { data, BASE, size } };
	const struct pp_function_bounds function = { BASE, BASE + size };
	struct pp_frame_layout layout;
	struct pp_instruction at;

	for (uint64_t pc = BASE; pp_code_decode(&code, pc, &at); pc += at.length)
		require(at.length == 4 && at.reg <= PP_REG_COUNT && at.second_reg <= PP_REG_COUNT &&
			at.base <= PP_REG_COUNT && (at.base_change == 0 || at.base < PP_REG_PC));
	for (uint64_t place = 0; place < PLACES; place++) {
		uint64_t pc = BASE + size / 4 * place / PLACES * 4;
		bool follows_call = pp_code_call_before(&code, pc, &at);

		check_rule(pp_emulate_to_return(&code, pc, follows_call, BUDGET), follows_call);
		if (pp_emulate_from_start(&code, &function, pc, &layout))
			check_rule(layout.rule, false);
		if (pp_emulate_from_found_start(&code, pc, follows_call, &layout.rule))
			check_rule(layout.rule, follows_call);
	}
	return 0;
}
