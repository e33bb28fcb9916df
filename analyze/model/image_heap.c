#include "analyze/model/image_heap.h"

static void stretch_clear(void *stretch)
{
	g_array_unref(((struct pp_heap_stretch *)stretch)->blobs);
}

static struct pp_image_heap *create(struct pp_image *image, const struct pp_heap_record *record)
{
	struct pp_image_heap *heap = g_new(struct pp_image_heap, 1);
	struct pp_heap_stack unknown = { .stack = PP_EMPTY_STACK, .stop = PP_STOP_UNSEEN };

	*heap = (struct pp_image_heap){
		.interval_bytes = MAX(record->interval_bytes, 1),
		.obstacle = record->obstacle,
		.allocator = pp_image_copy_text(image, record->allocator),
		.stretches = g_array_new(false, false, sizeof(struct pp_heap_stretch)),
		.stacks = g_array_new(false, false, sizeof(struct pp_heap_stack)),
		.stack_ids = g_hash_table_new(NULL, NULL),
	};
	g_array_set_clear_func(heap->stretches, stretch_clear);
	g_array_append_val(heap->stacks, unknown);
	return heap;
}

static void begin_stretch(struct pp_image_heap *heap, uint64_t time_ns)
{
	struct pp_heap_stretch stretch = { time_ns,
					   g_array_new(false, false, sizeof(struct pp_bytes)) };

	g_array_append_val(heap->stretches, stretch);
}

/* A stack whose base was lost stays unknown, since its frames are differences from the base's. */
static void add_stack(struct pp_image *image, const struct pp_heap_stack_record *record)
{
	struct pp_image_heap *heap = image->heap;
	struct pp_heap_stack stack = g_array_index(heap->stacks, struct pp_heap_stack,
						   pp_heap_stack_index(heap, record->base));
	uint64_t frames[PP_STACK_MAX_FRAMES];

	if (record->shared > stack.depth || pp_heap_stack_index(heap, record->id) != 0)
		return;
	for (; stack.depth > record->shared; stack.depth--)
		stack.stack = pp_stacks_parent(&image->stacks, stack.stack);
	uint32_t depth = stack.depth;

	if (depth > 0)
		frames[depth - 1] =
			pp_image_address(image, pp_stacks_frame(&image->stacks, stack.stack));
	if (!pp_heap_take_frames(record->frames, frames, &depth) || depth == 0)
		return;
	for (; stack.depth < depth; stack.depth++)
		stack.stack = pp_image_push_frame(image, stack.stack, frames[stack.depth]);
	stack.stop = MIN(record->stop, PP_STOP_UNSEEN);
	stack.flags = record->flags & PP_SAMPLE_BY_FRAME_POINTER;
	g_hash_table_insert(heap->stack_ids, GSIZE_TO_POINTER(record->id),
			    GUINT_TO_POINTER(heap->stacks->len));
	g_array_append_val(heap->stacks, stack);
}

/* Threads are made now, since a profile lists them before it looks at the heap. */
static void add_events(struct pp_image *image, struct pp_bytes blob)
{
	GArray *stretches = image->heap->stretches;
	struct pp_cursor events = pp_cursor_over(blob.data, blob.size);
	struct pp_heap_coder coder = { 0 };
	struct pp_heap_event event;
	uint64_t last_tid = UINT64_MAX;

	while (pp_heap_take_event(&events, &coder, &event)) {
		bool has_thread = event.action == PP_HEAP_ALLOCATED || event.action == PP_HEAP_HELD;

		if (has_thread && pp_heap_tid(image, &event) != last_tid) {
			last_tid = pp_heap_tid(image, &event);
			pp_image_add_thread(image, last_tid, MAX(event.time_ns, image->start_ns));
		}
	}
	image->heap->is_damaged |= events.failed;
	blob.data = pp_image_copy_text(image, blob);
	g_array_append_val(
		g_array_index(stretches, struct pp_heap_stretch, stretches->len - 1).blobs, blob);
}

bool pp_image_heap_add(struct pp_image *image, const struct pp_record *record, bool keeps_events)
{
	if (record->type != PP_RECORD_HEAP && record->type != PP_RECORD_HEAP_STACK &&
	    record->type != PP_RECORD_HEAP_EVENTS)
		return false;
	image->last_ns = MAX(image->last_ns, record->time_ns);
	if (record->type == PP_RECORD_HEAP && !image->heap)
		image->heap = create(image, &record->heap);
	if (!keeps_events || !pp_image_heap_is_seen(image))
		return true;
	if (record->type == PP_RECORD_HEAP)
		begin_stretch(image->heap, record->time_ns);
	else if (record->type == PP_RECORD_HEAP_STACK)
		add_stack(image, &record->heap_stack);
	else
		add_events(image, record->heap_events.events);
	return true;
}

static int compare_stretches(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_heap_stretch *)one)->time_ns,
			  ((const struct pp_heap_stretch *)other)->time_ns);
}

void pp_image_heap_finish(struct pp_image *image)
{
	if (image->heap)
		g_array_sort(image->heap->stretches, compare_stretches);
}

void pp_image_heap_destroy(struct pp_image *image)
{
	if (!image->heap)
		return;
	g_array_unref(image->heap->stretches);
	g_array_unref(image->heap->stacks);
	g_hash_table_unref(image->heap->stack_ids);
	g_clear_pointer(&image->heap, g_free);
}
