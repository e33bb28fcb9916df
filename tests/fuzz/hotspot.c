/* The input is taken as the code, the memory and the registers of a HotSpot. */
#include "tests/unit/support/made_jvm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pp_made_jvm_read_garbage((struct pp_bytes){ data, size });
	return 0;
}
