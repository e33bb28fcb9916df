/* The input is a small process: code, unwind tables, damage to them, a stack. Needs no seed. */
#include "tests/unit/support/made_process.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pp_made_walk_garbage(data, size);
	return 0;
}
