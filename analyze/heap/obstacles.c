#include "analyze/heap/obstacles.h"

#include "analyze/base/units.h"
#include "analyze/model/image_heap.h"

struct hidden_heaps {
	char *cause;
	const struct pp_profile_process *first, *last;
	size_t count;
};

static char *describe_cause(const struct pp_image_heap *heap)
{
	if (!heap)
		return g_strdup("it was recorded without libpreprof-heap.so");
	switch (heap->obstacle) {
	case PP_HEAP_IN_EXECUTABLE:
		return g_strdup("the program has its own malloc, whose calls cannot be seen. Link "
				"the allocator as a shared library");
	case PP_HEAP_PRELOADED_AHEAD:
		return g_strdup_printf("%s has malloc and was loaded first. Put libpreprof-heap.so "
				       "before it in LD_PRELOAD",
				       *heap->allocator ? heap->allocator : "another library");
	case PP_HEAP_NO_LIBRARY:
		return g_strdup("libpreprof-heap.so was not loaded. Put it in LD_PRELOAD");
	default:
		return g_strdup("its allocator could not be seen");
	}
}

static void add_hidden(GArray *causes, const struct pp_profile_process *process,
		       const struct pp_image *image)
{
	struct hidden_heaps fresh = { describe_cause(image->heap), process, process, 1 };

	for (size_t i = 0; i < causes->len; i++) {
		struct hidden_heaps *known = &g_array_index(causes, struct hidden_heaps, i);

		if (g_str_equal(known->cause, fresh.cause)) {
			known->count += known->last != process;
			known->last = process;
			g_free(fresh.cause);
			return;
		}
	}
	g_array_append_val(causes, fresh);
}

bool pp_heap_describe_obstacles(const struct pp_profile *profile, GPtrArray *sentences)
{
	g_autoptr(GArray) causes = g_array_new(false, false, sizeof(struct hidden_heaps));
	bool is_any_seen = false;

	for (size_t i = 0; i < profile->processes->len; i++) {
		const struct pp_profile_process *process = pp_profile_process(profile, i);

		for (size_t j = 0; process->is_selected && j < process->images->len; j++) {
			const struct pp_image *image = process->images->pdata[j];

			if (pp_image_heap_is_seen(image))
				is_any_seen |= image->ending != PP_ENDING_EXEC;
			else if (image->heap || image->ending != PP_ENDING_EXEC)
				add_hidden(causes, process, image);
		}
	}
	for (size_t i = 0; i < causes->len; i++) {
		const struct hidden_heaps *hidden = &g_array_index(causes, struct hidden_heaps, i);
		struct pp_short_text others =
			pp_plural(hidden->count - 1, "other process", "other processes");

		g_ptr_array_add(sentences,
				g_strdup_printf("The heap of %s (%u)%s%s is not known: %s.",
						hidden->first->name, hidden->first->pid,
						hidden->count > 1 ? " and " : "",
						hidden->count > 1 ? others.text : "",
						hidden->cause));
		g_free(hidden->cause);
	}
	return is_any_seen;
}
