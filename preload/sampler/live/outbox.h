/*
 * Bytes on their way to a socket that is never waited for. It grows with the backlog, and keeps at
 * most 256 KB once that is sent. A forked child inherits none of it. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_LIVE_OUTBOX_H
#define PP_PRELOAD_SAMPLER_LIVE_OUTBOX_H

#include "format/common.h"

/* Zero is empty. */
struct pp_outbox {
	uint8_t *bytes;
	size_t start, end, room;
};

static inline size_t pp_outbox_size(const struct pp_outbox *outbox)
{
	return outbox->end - outbox->start;
}

/* Add all of these bytes or, for want of memory, none. */
bool pp_outbox_add(struct pp_outbox *outbox, const void *bytes, size_t size);

/* Send what the socket takes now. Returns how much that was, or a negative errno. */
long pp_outbox_send(struct pp_outbox *outbox, int fd);

void pp_outbox_clear(struct pp_outbox *outbox);

#endif
