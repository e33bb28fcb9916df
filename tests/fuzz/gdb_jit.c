/* The input is taken as an object that a JIT gives to gdb, and as damage to its list. */
#include "tests/unit/support/made_jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pp_made_jit_read_garbage((struct pp_bytes){ data, size });
	return 0;
}
