#include "preload/host/api/tasks.h"

#include "preload/signal_safe/annotators/tasks.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/task_stack.h"
#include "preload/signal_safe/state/task_table.h"
#include "preload/signal_safe/state/thread.h"

preprof_task pp_api_task_create(const char *name, preprof_task parent)
{
	pp_task_annotator_enable();
	return pp_task_intern(pp_api_text(name), parent);
}

void pp_api_task_resume(preprof_task task)
{
	struct pp_thread *thread = pp_self;

	if (!thread)
		return;
	uint64_t level = thread->tasks.depth + 1;
	struct pp_resumption *resumption = pp_resumption_at(&thread->tasks, level);

	// A sample may come at any point, and must not see half an entry.
	resumption->level = level;
	atomic_signal_fence(memory_order_release);
	resumption->task = task;
	resumption->sp = (uintptr_t)PP_CALLER_SP;
	resumption->call_avma = (uintptr_t)__builtin_return_address(0) - 1;
	__atomic_store_n(&thread->tasks.depth, level, __ATOMIC_RELEASE);
}

void pp_api_task_switch(preprof_task task)
{
	struct pp_thread *thread = pp_self;

	if (thread && thread->tasks.depth > 0)
		pp_resumption_at(&thread->tasks, thread->tasks.depth)->task = task;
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

	return thread ? pp_task_at(&thread->tasks, thread->tasks.depth) : 0;
}
