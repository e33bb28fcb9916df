#include "preload/signal_safe/annotators/tasks.h"

#include "format/stream/records.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/state/task_stack.h"
#include "preload/signal_safe/state/task_table.h"
#include "unwind/step/walker.h"
#include "unwind/unwinder.h"

_Static_assert(PP_UNWIND_MAX_FRAMES + 2 * PP_TASK_STACK_SIZE <= PP_STACK_MAX_FRAMES,
	       "a sample has room for all annotations");

/* How many frames, from the outermost, end with the one that holds `sp`; 0 if none does. */
static uint32_t frames_down_to(const struct pp_walk *walk, uint32_t from, uint64_t sp)
{
	for (uint32_t i = PP_MAX(from, 1); i < walk->depth; i++) {
		if (pp_walk_sp(walk, i) <= sp && sp < pp_walk_sp(walk, i - 1))
			return i + 1;
	}
	return 0;
}

/* Each task begins after the frame of the function that resumed it. */
static void annotate(struct pp_annotation *annotation)
{
	struct pp_task_stack *tasks = &pp_annotated_thread(annotation)->tasks;
	uint64_t depth = __atomic_load_n(&tasks->depth, __ATOMIC_ACQUIRE);
	uint32_t passed = 0;

	if (pp_task_at(tasks, depth) == 0)
		return;
	for (uint64_t level = depth - PP_MIN(depth, PP_TASK_STACK_SIZE) + 1; level <= depth;
	     level++) {
		const struct pp_resumption *resumption = pp_resumption_at(tasks, level);
		/*
		 * One function may have resumed several, so the search begins with the last found.
		 */
		uint32_t end =
			frames_down_to(annotation->walk, passed - (passed > 0), resumption->sp);

		passed = PP_MAX(passed, end);
		pp_annotation_pass(annotation, passed);
		if (end > 0)
			pp_annotation_add(annotation, pp_annotation_make(PP_ANNOTATION_RESUMER,
									 resumption->call_avma));
		pp_annotation_add(annotation,
				  pp_annotation_make(PP_ANNOTATION_TASK,
						     pp_task_id(pp_task_at(tasks, level))));
	}
}

void pp_task_annotator_enable(void)
{
	pp_annotator_enable(PP_ANNOTATOR_TASKS, annotate);
}
