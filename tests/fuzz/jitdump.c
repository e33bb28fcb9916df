/* An input of odd size is taken to follow a good header. */
#include <stdlib.h>

#include "format/jit/jitdump.h"
#include "format/stream/encode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t room[100];
	struct pp_jitdump_reader reader = { .lines_room = room,
					    .lines_room_size = sizeof(room),
					    .has_header = size % 2 };
	struct pp_cursor input = pp_cursor_over(data, size);
	struct pp_record record;

	while (pp_jitdump_next(&reader, &input, &record) == PP_JITDUMP_RECORD) {
		// Writing the record reads every byte that it points to.
		uint8_t *out = malloc(pp_stream_record_size(&record));

		pp_stream_put_record(out, &record);
		free(out);
	}
	return 0;
}
