#include "preload/host/heap/walk.h"

#include <pthread.h>

#include "preload/blocking/lock.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/capture/capture.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"

static atomic_bool has_started;

/*
 * The block for threads that have none: those that we did not see start or have seen end, a child
 * that shares its parent's pp_self, and all before the constructor. No fault in its walks would be
 * caught, so they check each page.
 */
static struct pp_thread *spare;
static pp_lock_t spare_lock;

static long walk(const long *arguments)
{
	pp_capture_stack((struct pp_thread *)arguments[0], (const struct pp_origin *)arguments[1],
			 (struct pp_stream_sample *)arguments[2]);
	return 0;
}

/* With signals blocked, the alternate stack is free unless this very call is on it. */
static void walk_on_altstack(struct pp_thread *thread, const struct pp_origin *origin,
			     struct pp_stream_sample *stack_ret)
{
	const long arguments[] = { (long)thread, (long)origin, (long)stack_ret };
	const stack_t altstack = pp_thread_altstack(thread);

	if (pp_is_on_stack(&altstack, (uintptr_t)arguments))
		walk(arguments);
	else
		pp_arch_call_on_stack(arguments, walk, thread);
}

static uint32_t depth_without_own_frames(const struct pp_stream_sample *stack)
{
	struct pp_loaded_object own = { 0 };
	uint32_t depth = stack->depth;

	pp_loader_find((uintptr_t)&spare, &own);
	while (depth > 0 && stack->frames[depth - 1] >= own.start_avma &&
	       stack->frames[depth - 1] < own.end_avma)
		depth--;
	return depth;
}

static void map_spare(void)
{
	if (!spare && (spare = pp_thread_map()))
		pp_lasting_memory_add(pp_thread_block_extent(spare));
	if (spare && !spare->buffers && pp_thread_map_buffers(spare))
		pp_lasting_memory_add(pp_thread_buffers_extent(spare));
}

/* NULL for want of memory. */
static struct pp_thread *take_spare(uint32_t tid)
{
	pp_lock(&spare_lock);
	map_spare();
	if (spare) {
		spare->tid = tid;
		spare->pthread = pthread_self();
		spare->interpreter_hint = 0;
		spare->capture = (struct pp_capture_state){ .is_careful = true };
	}
	return spare;
}

void pp_heap_walk_begin(struct pp_heap_sample *sample, struct pp_own_frame frame,
			bool are_faults_blocked)
{
	struct pp_queued_change *change = &sample->change;
	struct pp_origin origin = { .are_faults_blocked = are_faults_blocked };
	struct pp_stream_sample stack = { .stop = PP_STOP_UNSEEN };
	uint32_t tid = pp_sys(gettid);

	change->is_early = !has_started;
	change->event.tid = pp_self ? pp_self->tid : tid;
	change->thread = has_started && pp_self && pp_self->tid == tid ? pp_self : NULL;

	struct pp_thread *thread = change->thread ?: take_spare(change->event.tid);

	/* Any function of ours will do for the first frame, which is left out. */
	pp_regs_from_frame(&origin.regs, (uintptr_t)frame.record, (uintptr_t)frame.end,
			   (uintptr_t)frame.record[0], (uintptr_t)walk);
	if (thread && pp_thread_map_buffers(thread)) {
		thread->has_heap_samples = true;
		walk_on_altstack(thread, &origin, &stack);
	}
	sample->frames = (struct pp_bytes){ stack.frames,
					    depth_without_own_frames(&stack) * sizeof(uint64_t) };
	change->stop = sample->frames.size > 0 ? stack.stop : PP_STOP_UNSEEN;
	change->flags = stack.flags;
}

void pp_heap_walk_end(const struct pp_heap_sample *sample)
{
	if (!sample->change.thread)
		pp_unlock(&spare_lock);
}

/* The walks so far have met modules whose records nobody took. */
void pp_heap_walk_start(void)
{
	uint64_t mask = pp_block_signals();

	pp_lock(&spare_lock);
	if (spare)
		pp_modules_forget_all();
	has_started = true;
	pp_unlock(&spare_lock);
	pp_set_signal_mask(mask);
}

void pp_heap_walk_after_fork(void)
{
	spare_lock = 0;
}
