/* One record from its bytes. The blobs point into them. Allocates nothing; async-signal-safe. */
#ifndef PP_FORMAT_STREAM_DECODE_H
#define PP_FORMAT_STREAM_DECODE_H

#include "format/stream/records.h"

/* The inverse of pp_stream_put_record. */
bool pp_stream_take_record(struct pp_cursor *cursor, struct pp_record *record);

/* The same for what follows the type and size. A later version's extra fields are skipped. */
bool pp_stream_take_fields(struct pp_cursor *payload, uint64_t type, struct pp_record *record);

#endif
