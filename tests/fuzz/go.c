/* The input is a format of Go's table, a stack, and damage to an object. Needs no seed. */
#include "tests/unit/support/made_go.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pp_made_go_garbage(data, size);
	return 0;
}
