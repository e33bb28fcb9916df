#include "analyze/heap/history.h"

static const struct pp_heap_stretch *stretch_at(const struct pp_heap_history *history, size_t index)
{
	return &g_array_index(history->heap->stretches, struct pp_heap_stretch, index);
}

/* False at the end of the stretch. */
static bool take_event(struct pp_heap_history *history)
{
	while (!pp_heap_take_event(&history->blob, &history->coder, &history->event)) {
		if (history->next_stretch == 0)
			return false;
		const GArray *blobs = stretch_at(history, history->next_stretch - 1)->blobs;

		if (history->next_blob == blobs->len)
			return false;
		struct pp_bytes blob = g_array_index(blobs, struct pp_bytes, history->next_blob++);

		history->blob = pp_cursor_over(blob.data, blob.size);
		history->coder = (struct pp_heap_coder){ 0 };
	}
	return true;
}

static bool is_repeat(const struct pp_heap_history *history)
{
	const struct pp_heap_event *event = &history->event;

	return history->is_repeating && event->action != PP_HEAP_FREED &&
	       (event->action == PP_HEAP_HELD || event->time_ns <= history->repeats_until_ns);
}

void pp_heap_history_next(struct pp_heap_history *history)
{
	for (;;) {
		while (take_event(history)) {
			if (is_repeat(history))
				continue;
			history->item = PP_HISTORY_EVENT;
			if (history->event.action != PP_HEAP_HELD)
				history->time_ns = MAX(history->time_ns, history->event.time_ns);
			return;
		}
		if (history->next_stretch == history->heap->stretches->len) {
			history->item = PP_HISTORY_END;
			return;
		}
		uint64_t start_ns = stretch_at(history, history->next_stretch++)->time_ns;

		history->next_blob = 0;
		history->is_repeating = start_ns < history->time_ns;
		history->repeats_until_ns = history->time_ns;
		if (!history->is_repeating) {
			history->item = PP_HISTORY_RESTART;
			history->time_ns = start_ns;
			return;
		}
	}
}

void pp_heap_history_init(struct pp_heap_history *history, const struct pp_image_heap *heap)
{
	*history = (struct pp_heap_history){ .heap = heap };
	pp_heap_history_next(history);
}
