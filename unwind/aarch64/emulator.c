#include "unwind/aarch64/emulator.h"

#include "unwind/aarch64/decode.h"

struct pp_rule pp_emulate_to_return(const struct pp_code_reader *code, uint64_t pc,
				    bool follows_call, unsigned budget __attribute__((unused)))
{
	struct pp_instruction jump;

	return pp_rule_at_entry(!follows_call && pp_code_is_stub(code, pc, &jump)
					? PP_RULE_CODE_SP
					: PP_RULE_UNKNOWN);
}

bool pp_emulate_from_start(const struct pp_code_reader *code __attribute__((unused)),
			   const struct pp_function_bounds *function __attribute__((unused)),
			   uint64_t pc __attribute__((unused)),
			   struct pp_frame_layout *layout_ret __attribute__((unused)))
{
	return false;
}

bool pp_emulate_from_found_start(const struct pp_code_reader *code __attribute__((unused)),
				 uint64_t pc __attribute__((unused)),
				 bool follows_call __attribute__((unused)),
				 struct pp_rule *rule_ret __attribute__((unused)))
{
	return false;
}
