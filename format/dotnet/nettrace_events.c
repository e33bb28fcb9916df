#include "format/dotnet/nettrace_events.h"

enum { COMPRESSED_HEADERS = 1, ACTIVITY_ID_SIZE = 16 };

/* Which fields a compressed event header has. The others stay as in the event before. */
enum {
	HAS_TYPE = 1,
	HAS_WRITER = 2,
	HAS_THREAD = 4,
	HAS_STACK = 8,
	HAS_ACTIVITY = 16, /* in format 6, the id of a list of labels */
	HAS_RELATED_ACTIVITY = 32,
	HAS_SIZE = 128,
};

static struct pp_bytes read_compressed_event(struct pp_cursor *cursor, bool is_format_6,
					     struct pp_nettrace_header *header)
{
	uint8_t has = pp_cursor_u8(cursor);

	if (has & HAS_TYPE)
		header->type_id = pp_cursor_uleb(cursor);
	if (has & HAS_WRITER) {
		header->sequence += pp_cursor_uleb(cursor);
		header->writer_tid = pp_cursor_uleb(cursor);
		pp_cursor_uleb(cursor); // the processor
	}
	header->sequence += header->type_id != 0;
	if (has & HAS_THREAD)
		header->tid = pp_cursor_uleb(cursor);
	if (has & HAS_STACK)
		header->stack_id = pp_cursor_uleb(cursor);
	header->ticks += pp_cursor_uleb(cursor);
	if (has & HAS_ACTIVITY && is_format_6)
		pp_cursor_uleb(cursor);
	if (has & HAS_ACTIVITY && !is_format_6)
		pp_cursor_take(cursor, ACTIVITY_ID_SIZE);
	if (has & HAS_RELATED_ACTIVITY && !is_format_6)
		pp_cursor_take(cursor, ACTIVITY_ID_SIZE);
	if (has & HAS_SIZE)
		header->payload_size = pp_cursor_uleb(cursor);
	return pp_cursor_take(cursor, header->payload_size);
}

static struct pp_bytes read_plain_event(struct pp_cursor *cursor, bool is_format_6,
					struct pp_nettrace_header *header)
{
	pp_cursor_u32(cursor); // its size, which follows from the payload's
	header->type_id = pp_cursor_u32(cursor) & INT32_MAX;
	header->sequence = pp_cursor_u32(cursor);
	header->tid = pp_cursor_u64(cursor);
	header->writer_tid = pp_cursor_u64(cursor);
	pp_cursor_u32(cursor); // the processor
	header->stack_id = pp_cursor_u32(cursor);
	header->ticks = pp_cursor_u64(cursor);
	pp_cursor_take(cursor, is_format_6 ? sizeof(uint32_t) : 2 * ACTIVITY_ID_SIZE);
	struct pp_bytes payload = pp_cursor_take(cursor, pp_cursor_u32(cursor));
	size_t padding = is_format_6 ? 0 : -payload.size % 4;

	pp_cursor_take(cursor, padding < cursor->left ? padding : cursor->left);
	return payload;
}

struct pp_nettrace_events pp_nettrace_events_begin(struct pp_cursor *body, bool is_format_6)
{
	uint16_t header_size = pp_cursor_u16(body);
	bool is_compressed = pp_cursor_u16(body) & COMPRESSED_HEADERS;

	pp_cursor_take(body, (uint64_t)header_size - 4);
	return (struct pp_nettrace_events){ .body = body,
					    .is_compressed = is_compressed,
					    .is_format_6 = is_format_6 };
}

bool pp_nettrace_next_payload(struct pp_nettrace_events *events, struct pp_bytes *payload_ret)
{
	if (events->body->left == 0)
		return false;
	*payload_ret =
		events->is_compressed
			? read_compressed_event(events->body, events->is_format_6, &events->header)
			: read_plain_event(events->body, events->is_format_6, &events->header);
	return !events->body->failed;
}

struct pp_bytes pp_nettrace_take_text(struct pp_cursor *cursor)
{
	struct pp_cursor scan = *cursor;
	size_t size = 0;

	while (pp_cursor_u16(&scan) != 0)
		size += 2;
	struct pp_bytes text = pp_cursor_take(cursor, size + 2);

	return (struct pp_bytes){ text.data, text.size > 0 ? size : 0 };
}
