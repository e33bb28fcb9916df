#include "analyze/jit_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *spelling = g_strndup(size ? (const char *)data : "", size);

	for (int runtime = PP_RUNTIME_OTHER; runtime <= PP_RUNTIME_CPYTHON; runtime++) {
		struct pp_jit_name name = pp_jit_name_parse(runtime, spelling);

		pp_jit_name_clear(&name);
	}
	return 0;
}
