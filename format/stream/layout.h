/* A record of any type as plain lists, for code that copies or encodes it. Async-signal-safe. */
#ifndef PP_FORMAT_STREAM_LAYOUT_H
#define PP_FORMAT_STREAM_LAYOUT_H

#include "format/stream/records.h"

/* How many of each a type has, beside its time. An unknown type has none. */
struct pp_record_layout {
	uint8_t numbers, blobs;
};

struct pp_record_layout pp_record_layout(uint32_t type);

/* Number `i` is record->words[i]. These reach blob `i`, which the record's type must have. */
struct pp_bytes pp_record_blob(const struct pp_record *record, size_t i);
void pp_record_set_blob(struct pp_record *record, size_t i, struct pp_bytes blob);

#endif
