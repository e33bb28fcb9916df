/* The input is taken as damage to a heap of V8's, and as code whose return address is sought. */
#include "tests/unit/support/made_v8.h"
#include "unwind/arch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum { BASE = 0x70000000 };
	const struct pp_target target = { .stack = { data, BASE, size } };
	struct pp_memory memory = { .target = &target };
	const struct pp_code_reader code = { .memory = &memory };
	struct pp_regs regs = { 0 };

	pp_made_v8_read_damaged((struct pp_bytes){ data, size });
	for (unsigned reg = 0; reg < PP_REG_COUNT; reg++)
		pp_regs_set(&regs, reg, BASE + 8 * (PP_REG_PC - reg));
	pp_trace_return(&code, &regs, size % 2);
	pp_is_before_prologue(&code, BASE, BASE + size / 2);
	return 0;
}
