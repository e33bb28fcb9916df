/*
 * What happens to the sampled blocks of a heap, to and from the blobs of heap_records.h.
 * Allocates nothing; async-signal-safe. The put functions write at `out`, and return the end.
 */
#ifndef PP_FORMAT_STREAM_HEAP_EVENTS_H
#define PP_FORMAT_STREAM_HEAP_EVENTS_H

#include "format/stream/stream.h"

/* These values are stored in recordings. */
enum pp_heap_action {
	PP_HEAP_ALLOCATED,
	PP_HEAP_FREED,
	PP_HEAP_HELD, /* allocated before the HEAP record, perhaps by the parent, and live at it */
	PP_HEAP_TRIMMED, /* a part of a mapping is gone, and the rest stays */
};

/* FREED has the time and the block alone, and TRIMMED `live_bytes` too. */
struct pp_heap_event {
	enum pp_heap_action action;
	bool is_mapping;     /* from mmap, not from the allocator */
	uint64_t time_ns;    /* for HELD, that of the allocation */
	uint64_t block;	     /* its id, which no other block of the image has */
	uint64_t size;	     /* as it was asked for */
	uint64_t live_bytes; /* how much of that is live after the event */
	uint64_t stack;	     /* the id of a HEAP_STACK */
	uint32_t tid;
};

/* What the events of one record are coded against. It is zeroed at the start of each. */
struct pp_heap_coder {
	uint64_t time_ns, block;
	uint32_t tid;
};

enum { PP_HEAP_EVENT_BOUND = 64 };

uint8_t *pp_heap_put_event(uint8_t *out, struct pp_heap_coder *coder,
			   const struct pp_heap_event *event);

/* False at the end of the blob, and if it is damaged, which fails the cursor. */
bool pp_heap_take_event(struct pp_cursor *events, struct pp_heap_coder *coder,
			struct pp_heap_event *event_ret);

/* Writes frames `shared` to `depth`, counted from the outermost, in at most 10 bytes each. */
uint8_t *pp_heap_put_frames(uint8_t *out, const uint64_t *frames, uint32_t shared, uint32_t depth);

/*
 * Append to `frames`, which holds the `*depth` shared ones and has room for PP_STACK_MAX_FRAMES.
 * False if the blob is damaged.
 */
bool pp_heap_take_frames(struct pp_bytes blob, uint64_t *frames, uint32_t *depth);

/* A sampled block's weight in bytes to within a quarter, with no floating point. */
static inline uint64_t pp_heap_rough_weight(uint64_t size, uint64_t interval_bytes)
{
	if (interval_bytes <= 1)
		return size;
	return size < 2 * interval_bytes ? interval_bytes + size / 2 : size;
}

/*
 * How many blocks a sampled one stands for, which is 1 over its chance of being sampled. Times its
 * size, or its live bytes, that is its weight in bytes. For the tools, since it needs libm.
 */
static inline double pp_heap_scale(uint64_t size, uint64_t interval_bytes)
{
	if (interval_bytes <= 1)
		return 1;
	return -1 / __builtin_expm1(-(double)(size > 0 ? size : 1) / (double)interval_bytes);
}

#endif
