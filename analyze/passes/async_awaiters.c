#include "analyze/passes/async_awaiters.h"

static bool is_boundary(const struct pp_profile *profile, uint32_t index)
{
	const struct pp_frame *frame = pp_profile_frame(profile, index);

	return pp_profile_function(profile, frame->function)->kind == PP_FUNCTION_ANNOTATION &&
	       pp_annotation_kind(frame->address) == PP_ANNOTATION_AWAITERS;
}

/* The part of a stack after its last boundary; PP_EMPTY_STACK if it has none. */
static uint32_t without_scheduler(struct pp_profile *profile, uint32_t stack, GArray *frames)
{
	size_t first = 0;

	pp_stacks_list(&profile->stacks, stack, frames);
	for (size_t i = 0; i < frames->len; i++)
		if (is_boundary(profile, g_array_index(frames, uint32_t, i)))
			first = i + 1;
	stack = PP_EMPTY_STACK;
	for (size_t i = first; first > 0 && i < frames->len; i++)
		stack = pp_stacks_push(&profile->stacks, stack, g_array_index(frames, uint32_t, i));
	return stack;
}

bool pp_async_stitch_awaiters(const struct pp_async_image *work)
{
	if (!pp_image_has_annotation(work->image, PP_ANNOTATION_AWAITERS))
		return false;
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < work->samples->len; i++) {
		struct pp_sample *sample = work->samples->pdata[i];
		void *physical = GUINT_TO_POINTER(sample->stack), *logical;

		if (!g_hash_table_lookup_extended(done, physical, NULL, &logical)) {
			logical = GUINT_TO_POINTER(
				without_scheduler(work->profile, sample->stack, frames));
			g_hash_table_insert(done, physical, logical);
		}
		if (GPOINTER_TO_UINT(logical) == PP_EMPTY_STACK)
			continue;
		sample->stack = GPOINTER_TO_UINT(logical);
		sample->flags |= PP_SAMPLE_STITCHED;
		// A walk that was cut below the boundary has lost nothing but the scheduler.
		sample->stop = PP_STOP_ROOT;
	}
	return true;
}
