/* The events in a block of a nettrace stream, formats 4 to 6. Allocates nothing. */
#ifndef PP_FORMAT_DOTNET_NETTRACE_EVENTS_H
#define PP_FORMAT_DOTNET_NETTRACE_EVENTS_H

#include "format/cursor.h"

/* In format 6 the two thread ids are indexes into the table of threads. */
struct pp_nettrace_header {
	uint64_t ticks;
	uint32_t type_id, sequence, writer_tid, tid, stack_id, payload_size;
};

struct pp_nettrace_events {
	struct pp_cursor *body; /* fails at damage */
	bool is_compressed, is_format_6;
	struct pp_nettrace_header header; /* of the latest event */
};

/* `body` is that of a block of events, or before format 6 of metadata too. */
struct pp_nettrace_events pp_nettrace_events_begin(struct pp_cursor *body, bool is_format_6);

/* False at the end of the block, and at damage. */
bool pp_nettrace_next_payload(struct pp_nettrace_events *events, struct pp_bytes *payload_ret);

/* Take a UTF-16 text and its NUL. Returns its bytes, without the NUL. */
struct pp_bytes pp_nettrace_take_text(struct pp_cursor *cursor);

#endif
