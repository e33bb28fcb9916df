/*
 * What an image's files say of its heap. Events stay in their encoded form, a few bytes each, since
 * there may be tens of millions: analyze/heap/ replays them.
 */
#ifndef PP_ANALYZE_MODEL_IMAGE_HEAP_H
#define PP_ANALYZE_MODEL_IMAGE_HEAP_H

#include "analyze/model/image.h"
#include "format/stream/heap_events.h"

struct pp_heap_stack {
	uint32_t stack; /* of the image */
	uint16_t depth;
	uint8_t stop;  /* enum pp_stop */
	uint8_t flags; /* PP_SAMPLE_BY_FRAME_POINTER */
};

/* A HEAP record, and the events from there to the next in its file. */
struct pp_heap_stretch {
	uint64_t time_ns;
	GArray *blobs; /* struct pp_bytes, for pp_heap_take_event */
};

struct pp_image_heap {
	uint64_t interval_bytes;
	uint64_t obstacle;     /* enum pp_heap_obstacle */
	const char *allocator; /* the path of the object that has malloc, or "" */

	/* These are empty if the recording was loaded without its heap. */
	GArray *stretches; /* struct pp_heap_stretch, by time; those of two files may overlap */
	GArray *stacks;	   /* struct pp_heap_stack; the first stands for any that is unknown */
	bool is_damaged;   /* some events could not be decoded */

	GHashTable *stack_ids; /* private */
};

/*
 * Take in a HEAP, HEAP_STACK or HEAP_EVENTS record. False for one of any other type. Without
 * `keeps_events` only the image's interval, obstacle and allocator are noted.
 */
bool pp_image_heap_add(struct pp_image *image, const struct pp_record *record, bool keeps_events);

/* Nothing more will be added. Both do nothing if the image has no heap. */
void pp_image_heap_finish(struct pp_image *image);
void pp_image_heap_destroy(struct pp_image *image);

/* The index in `stacks` of the stack with this id. */
static inline uint32_t pp_heap_stack_index(const struct pp_image_heap *heap, uint64_t id)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(heap->stack_ids, GSIZE_TO_POINTER(id)));
}

/* Whether the image's allocations were sampled. */
static inline bool pp_image_heap_is_seen(const struct pp_image *image)
{
	return image->heap && image->heap->obstacle == PP_HEAP_SEEN;
}

/* Whether the event is of a block that came to the image with its fork. */
static inline bool pp_heap_is_inherited(const struct pp_image *image,
					const struct pp_heap_event *event)
{
	return event->action == PP_HEAP_HELD && image->is_fork && event->time_ns < image->start_ns;
}

/* The thread that a block counts for. For an inherited one that is the image's first. */
static inline uint32_t pp_heap_tid(const struct pp_image *image, const struct pp_heap_event *event)
{
	return pp_heap_is_inherited(image, event) ? image->pid : event->tid;
}

#endif
