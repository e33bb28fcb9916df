/* Switching between the tasks of preprof.h, and putting them into samples. Async-signal-safe. */
#include "format/stream/records.h"
#include "preload/host/api/api.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/state/task_table.h"
#include "preload/signal_safe/state/thread.h"

_Static_assert(PP_UNWIND_MAX_FRAMES + 2 * PP_TASK_STACK_SIZE <= PP_STACK_MAX_FRAMES,
	       "a sample has room for all annotations");

static struct pp_resumption *resumption_at(struct pp_task_stack *tasks, uint64_t level)
{
	return &tasks->ring[(level - 1) % PP_TASK_STACK_SIZE];
}

static preprof_task task_at(struct pp_task_stack *tasks, uint64_t level)
{
	const struct pp_resumption *resumption = resumption_at(tasks, level);

	return level == 0 ? 0 : resumption->level == level ? resumption->task : PP_TASK_LOST;
}

/* How many frames, from the outermost, end with the one that holds `sp`; 0 if none does. */
static uint32_t frames_down_to(const struct pp_walk *walk, uint32_t from, uint64_t sp)
{
	for (uint32_t i = PP_MAX(from, 1); i < walk->depth; i++) {
		if (pp_walk_sp(walk, i) <= sp && sp < pp_walk_sp(walk, i - 1))
			return i + 1;
	}
	return 0;
}

static void annotate(struct pp_thread *thread, const struct pp_unwind_source *source,
		     const struct pp_walk *walk, struct pp_annotation *annotation)
{
	struct pp_task_stack *tasks = &thread->tasks;
	uint64_t depth = __atomic_load_n(&tasks->depth, __ATOMIC_ACQUIRE);
	uint64_t *out = annotation->frames;
	uint32_t copied = 0;

	(void)source;
	if (task_at(tasks, depth) == 0)
		return;
	for (uint64_t level = depth - PP_MIN(depth, PP_TASK_STACK_SIZE) + 1; level <= depth;
	     level++) {
		const struct pp_resumption *resumption = resumption_at(tasks, level);
		uint32_t end = frames_down_to(walk, copied - (copied > 0), resumption->sp);

		while (copied < end)
			*out++ = walk->frames[copied++];
		if (end > 0)
			*out++ = pp_annotation_make(PP_ANNOTATION_RESUMER, resumption->call_avma);
		*out++ = pp_annotation_make(PP_ANNOTATION_TASK, pp_task_id(task_at(tasks, level)));
	}
	while (copied < walk->depth)
		*out++ = walk->frames[copied++];
	annotation->depth = out - annotation->frames;
}

preprof_task pp_api_task_create(const char *name, preprof_task parent)
{
	static atomic_bool is_annotating;

	if (!is_annotating && !atomic_exchange(&is_annotating, true))
		pp_annotator_add(annotate);
	return pp_task_intern(pp_api_text(name), parent);
}

void pp_api_task_resume(preprof_task task)
{
	struct pp_thread *thread = pp_self;

	if (!thread)
		return;
	uint64_t level = thread->tasks.depth + 1;
	struct pp_resumption *resumption = resumption_at(&thread->tasks, level);

	// A sample may come at any point, and must not see half an entry.
	resumption->level = level;
	atomic_signal_fence(memory_order_release);
	resumption->task = task;
	resumption->sp = (uintptr_t)__builtin_dwarf_cfa();
	resumption->call_avma = (uintptr_t)__builtin_return_address(0) - 1;
	__atomic_store_n(&thread->tasks.depth, level, __ATOMIC_RELEASE);
}

void pp_api_task_switch(preprof_task task)
{
	struct pp_thread *thread = pp_self;

	if (thread && thread->tasks.depth > 0)
		resumption_at(&thread->tasks, thread->tasks.depth)->task = task;
}

void pp_api_task_suspend(void)
{
	struct pp_thread *thread = pp_self;

	if (thread && thread->tasks.depth > 0)
		thread->tasks.depth--;
}

/* Entries are shared and kept, so there is nothing to release. */
void pp_api_task_complete(preprof_task task)
{
	(void)task;
}

preprof_task pp_api_task_current(void)
{
	struct pp_thread *thread = pp_self;

	return thread ? task_at(&thread->tasks, thread->tasks.depth) : 0;
}
