/* The input spoils the debug information of a method that HotSpot has compiled. */
#include "tests/unit/support/made_nmethod.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pp_made_nmethod_read_garbage((struct pp_bytes){ data, size });
	return 0;
}
