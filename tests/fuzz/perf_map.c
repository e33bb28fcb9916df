#include <stdlib.h>

#include "format/jit/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_cursor input = pp_cursor_over(data, size);
	struct pp_record record;

	while (pp_perf_map_next(&input, true, &record)) {
		struct pp_bytes name = record.code.name;

		if (record.code.size == 0 || name.size == 0 ||
		    (const uint8_t *)name.data + name.size > data + size)
			abort();
	}
	if (input.left > 0)
		abort();
	return 0;
}
