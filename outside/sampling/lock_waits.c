#include "outside/sampling/lock_waits.h"

#include <string.h>

static bool view(void *context, uint64_t avma, struct pp_view *view_ret)
{
	const struct pp_outside_thread *waiter = context;

	return pp_remote_view(waiter->image->run->remote, avma, view_ret);
}

/* A thread that is too new to have been met is alive all the same. */
static bool is_alive(const struct pp_sampled_image *image, pid_t tid)
{
	if (g_hash_table_contains(image->threads, GINT_TO_POINTER(tid)))
		return true;
	struct pp_proc_task task = pp_task_of(image->process_fd, tid);
	struct pp_task_stat stat;
	bool has_stat = pp_task_stat(&task, &stat);

	pp_task_close(&task);
	return has_stat && !pp_task_has_ended(&stat);
}

static bool is_in_other_namespace(struct pp_outside_thread *thread)
{
	return pp_task_own_tid(&thread->task) != thread->task.tid;
}

static uint32_t find_thread(void *context, uint32_t tid)
{
	struct pp_outside_thread *waiter = context;

	if (!is_in_other_namespace(waiter))
		return is_alive(waiter->image, tid) ? tid : 0;
	PP_FOR_EACH_SAMPLED_THREAD(thread, waiter->image) {
		if (pp_task_own_tid(&thread->task) == (pid_t)tid)
			return thread->task.tid;
	}
	return 0;
}

/* `call` is NULL to follow the wait. Returns whether the wait needs a new sample. */
static bool read_lock(struct pp_outside_thread *thread, const struct pp_blocked_call *call)
{
	const struct pp_target target = { .view = view, .context = thread };
	const struct pp_lock_process process = { &target, find_thread, thread };

	pp_remote_begin(thread->image->run->remote, thread->task.tid);
	if (!call)
		return pp_lock_wait_follow(&process, &thread->lock_wait);
	thread->lock_wait = pp_lock_wait_begin(&process, call);
	return true;
}

static bool is_unchanged(const struct pp_outside_thread *thread, const struct pp_lock_wait *before)
{
	const struct pp_lock_wait *now = &thread->lock_wait;

	/* A waiter for the interpreter lock wakes every few milliseconds. */
	return now->lock.avma == before->lock.avma && now->holder.tid == before->holder.tid &&
	       (now->lock.shape == PP_SHAPE_GIL ||
		(thread->clocks.slices == thread->previewed.slices &&
		 thread->clocks.cpu_ns == thread->previewed.cpu_ns));
}

void pp_outside_lock_begin(struct pp_outside_thread *thread, const struct pp_blocked_call *call,
			   struct pp_stream_sample *sample)
{
	struct pp_sampled_run *run = thread->image->run;
	const struct pp_lock_wait before = thread->lock_wait;

	read_lock(thread, call);

	struct pp_lock_wait wait = thread->lock_wait;

	if (wait.lock.avma == 0 || sample->depth == 0 ||
	    sample->depth > PP_STACK_MAX_FRAMES - PP_LOCK_WAIT_FRAMES)
		return;
	wait.holder.is_confirmed = thread->is_previewed && is_unchanged(thread, &before);
	/* The recording has the ids of our namespace, where that one may be anybody's. */
	if (wait.holder.state == PP_HOLDER_ABSENT && wait.holder.is_shared &&
	    is_in_other_namespace(thread))
		wait.holder.state = PP_HOLDER_UNKNOWN;
	memmove(run->woven_frames, sample->frames, sample->depth * sizeof(*sample->frames));
	sample->frames = run->woven_frames;
	sample->depth += pp_lock_wait_frames(&wait, run->woven_frames + sample->depth);
}

bool pp_outside_lock_follow(struct pp_outside_thread *thread)
{
	return pp_lock_wait_has_owner(&thread->lock_wait) && read_lock(thread, NULL);
}

void pp_outside_locks_preview(struct pp_sampled_image *image)
{
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		char line[PP_TASK_LINE_SIZE];

		if (!pp_task_clocks(&thread->task, &thread->previewed) ||
		    !pp_task_call(&thread->task, line) || line[0] == 'r')
			continue;
		struct pp_blocked_call call = pp_blocked_call_parse(line);

		read_lock(thread, &call);
		thread->is_previewed = true;
	}
}
