#include "format/stream/decode.h"

#include "format/stream/layout.h"

bool pp_stream_take_fields(struct pp_cursor *payload, uint64_t type, struct pp_record *record)
{
	uint64_t numbers = pp_cursor_uleb(payload);

	*record = (struct pp_record){ .type = type < UINT32_MAX ? type : UINT32_MAX };
	struct pp_record_layout layout = pp_record_layout(record->type);

	for (uint64_t i = 0; i < numbers && !payload->failed; i++) {
		uint64_t number = pp_cursor_uleb(payload);

		if (i == 0)
			record->time_ns = number;
		else if (i <= layout.numbers)
			record->words[i - 1] = number;
	}
	for (size_t i = 0; i < layout.blobs && payload->left > 0; i++)
		pp_record_set_blob(record, i, pp_cursor_take(payload, pp_cursor_uleb(payload)));
	return !payload->failed;
}

bool pp_stream_take_record(struct pp_cursor *cursor, struct pp_record *record)
{
	uint64_t type = pp_cursor_uleb(cursor);
	struct pp_cursor payload = pp_cursor_split(cursor, pp_cursor_uleb(cursor));

	return pp_stream_take_fields(&payload, type, record);
}
