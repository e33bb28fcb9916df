/* The heap events of one image as a single history, however its files follow or overlap. */
#ifndef PP_ANALYZE_HEAP_HISTORY_H
#define PP_ANALYZE_HEAP_HISTORY_H

#include "analyze/model/image_heap.h"

enum pp_history_item {
	PP_HISTORY_EVENT,
	PP_HISTORY_RESTART, /* the live blocks are just those of the held events that come next */
	PP_HISTORY_END,
};

struct pp_heap_history {
	enum pp_history_item item;
	uint64_t time_ns;	    /* of the item, on the image's clock; it never goes back */
	struct pp_heap_event event; /* with PP_HISTORY_EVENT */

	/* Private. */
	const struct pp_image_heap *heap;
	size_t next_stretch, next_blob;
	struct pp_cursor blob;
	struct pp_heap_coder coder;
	bool is_repeating; /* the stretch began before another file's events ended */
	uint64_t repeats_until_ns;
};

/* Stand at the first item. */
void pp_heap_history_init(struct pp_heap_history *history, const struct pp_image_heap *heap);

/* Move to the next item. A block that two files have is allocated once, but may be freed twice. */
void pp_heap_history_next(struct pp_heap_history *history);

static inline bool pp_heap_history_is_at_held(const struct pp_heap_history *history)
{
	return history->item == PP_HISTORY_EVENT && history->event.action == PP_HEAP_HELD;
}

#endif
