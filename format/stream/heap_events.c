#include "format/stream/heap_events.h"

#include "format/stream/encode.h"

/* The bits of an event's first number. */
enum { ACTION_MASK = 3, IS_MAPPING = 4, HAS_TID = 8, HAS_LIVE_BYTES = 16, KNOWN_BITS = 31 };

static bool describes_block(enum pp_heap_action action)
{
	return action == PP_HEAP_ALLOCATED || action == PP_HEAP_HELD;
}

uint8_t *pp_heap_put_event(uint8_t *out, struct pp_heap_coder *coder,
			   const struct pp_heap_event *event)
{
	bool is_described = describes_block(event->action);
	bool has_tid = is_described && event->tid != coder->tid;
	bool has_live_bytes = event->action == PP_HEAP_TRIMMED ||
			      (event->action == PP_HEAP_HELD && event->live_bytes != event->size);

	*out++ = event->action | (is_described && event->is_mapping ? IS_MAPPING : 0) |
		 (has_tid ? HAS_TID : 0) | (has_live_bytes ? HAS_LIVE_BYTES : 0);
	out = pp_put_uleb(out, pp_zigzag(event->time_ns - coder->time_ns));
	out = pp_put_uleb(out, pp_zigzag(event->block - coder->block));
	coder->time_ns = event->time_ns;
	coder->block = event->block;
	if (is_described) {
		out = pp_put_uleb(out, event->size);
		out = pp_put_uleb(out, event->stack);
	}
	if (has_tid)
		out = pp_put_uleb(out, coder->tid = event->tid);
	return has_live_bytes ? pp_put_uleb(out, event->live_bytes) : out;
}

bool pp_heap_take_event(struct pp_cursor *events, struct pp_heap_coder *coder,
			struct pp_heap_event *event_ret)
{
	if (events->left == 0)
		return false;
	uint64_t head = pp_cursor_uleb(events);
	struct pp_heap_event event = { .action = head & ACTION_MASK,
				       .is_mapping = head & IS_MAPPING };

	event.time_ns = coder->time_ns += pp_unzigzag(pp_cursor_uleb(events));
	event.block = coder->block += pp_unzigzag(pp_cursor_uleb(events));
	if (describes_block(event.action)) {
		event.live_bytes = event.size = pp_cursor_uleb(events);
		event.stack = pp_cursor_uleb(events);
	}
	if (head & HAS_TID)
		coder->tid = (uint32_t)pp_cursor_uleb(events);
	if (describes_block(event.action))
		event.tid = coder->tid;
	if (head & HAS_LIVE_BYTES)
		event.live_bytes = pp_cursor_uleb(events);
	/* Each bit that a later version adds stands for one more number. */
	for (head &= ~(uint64_t)KNOWN_BITS; head != 0; head &= head - 1)
		pp_cursor_uleb(events);
	*event_ret = event;
	return !events->failed;
}

uint8_t *pp_heap_put_frames(uint8_t *out, const uint64_t *frames, uint32_t shared, uint32_t depth)
{
	for (uint32_t i = shared; i < depth; i++)
		out = pp_put_uleb(out, pp_zigzag(frames[i] - (i > 0 ? frames[i - 1] : 0)));
	return out;
}

bool pp_heap_take_frames(struct pp_bytes blob, uint64_t *frames, uint32_t *depth)
{
	struct pp_cursor deltas = pp_cursor_over(blob.data, blob.size);

	for (; deltas.left > 0 && *depth < PP_STACK_MAX_FRAMES; ++*depth)
		frames[*depth] = (*depth > 0 ? frames[*depth - 1] : 0) +
				 pp_unzigzag(pp_cursor_uleb(&deltas));
	return !deltas.failed && deltas.left == 0;
}
