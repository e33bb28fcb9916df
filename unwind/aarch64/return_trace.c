#include "unwind/aarch64/return_trace.h"

struct pp_traced_return pp_trace_return(const struct pp_code_reader *code __attribute__((unused)),
					const struct pp_regs *regs __attribute__((unused)),
					bool passes_prologue __attribute__((unused)))
{
	return (struct pp_traced_return){ .finding = PP_TRACED_NOTHING };
}

bool pp_is_before_prologue(const struct pp_code_reader *code __attribute__((unused)),
			   uint64_t start_avma, uint64_t pc)
{
	return pc == start_avma;
}
