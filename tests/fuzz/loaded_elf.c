/* The input is an ELF object as it lies in memory, or else its program headers. Needs no seed. */
#include "tests/unit/support/made_process.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pp_made_read_elf_garbage(data, size);
	return 0;
}
