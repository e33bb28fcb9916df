/* The input is a .debug_line section. */
#include "symbolize/line_header.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GPtrArray) checksums =
		pp_line_header_checksums((struct pp_bytes){ data, size }, 0);

	for (size_t i = 0; i < checksums->len; i++)
		if ((size_t)((const uint8_t *)checksums->pdata[i] - data) + 16 > size)
			abort();
	return 0;
}
