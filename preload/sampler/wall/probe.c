#include "preload/sampler/wall/probe.h"

#include <string.h>
#include <sys/resource.h>

#include "format/text.h"
#include "format/wall/blocked_call.h"
#include "preload/blocking/sys.h"
#include "preload/blocking/unload_guard.h"
#include "preload/sampler/binaries/unwind_tables.h"
#include "preload/sampler/proc/memory.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/modules.h"
#include "unwind/arch.h"
#include "unwind/memory/target.h"
#include "unwind/unwinder.h"

enum { STACK_COPY_SIZE = 8 << 10 };

/* Half of the descriptors are left for other uses. */
static int open_to_keep(const struct pp_thread *thread, const char *file)
{
	long fd = thread->state & PP_THREAD_ENDED ? -ESRCH : pp_proc_thread_open(thread->tid, file);

	if (fd >= 0 && (uint64_t)fd < pp_limit(RLIMIT_NOFILE) / 2)
		return fd;
	if (fd >= 0)
		pp_sys(close, fd);
	return -1;
}

struct pp_probe pp_probe_open(const struct pp_thread *thread)
{
	pp_proc_memory_open();
	return (struct pp_probe){ .syscall_fd = open_to_keep(thread, "syscall"),
				  .schedstat_fd = open_to_keep(thread, "schedstat") };
}

void pp_probe_close(const struct pp_probe *probe)
{
	if (probe->syscall_fd >= 0)
		pp_sys(close, probe->syscall_fd);
	if (probe->schedstat_fd >= 0)
		pp_sys(close, probe->schedstat_fd);
}

/* Valid until the next call. Empty if the file cannot be read. */
static const char *read_line(const struct pp_thread *thread, int fd, const char *file)
{
	static char text[256];
	long size = fd >= 0 ? pp_sys(pread64, fd, text, sizeof(text) - 1, 0)
			    : pp_proc_thread_read(thread->tid, file, text, sizeof(text));

	text[size > 0 ? size : 0] = 0;
	return text;
}

/* The line is: CPU time, run delay, count of time slices. */
void pp_probe_delay(const struct pp_probe *probe, const struct pp_thread *thread,
		    struct pp_wall_reading *reading)
{
	const char *text = read_line(thread, probe->schedstat_fd, "schedstat");

	/* A kernel that does not keep the figures gives zeros. */
	if (!text[0] || pp_after(text, "0 0 0"))
		return;
	pp_take_number(&text, 10);
	reading->delay_ns = pp_take_number(&text, 10);
	reading->slices = pp_take_number(&text, 10);
}

/* From the line of "syscall", or if there is none, from "stat", which is open to everyone. */
static enum pp_activity activity_of(const struct pp_thread *thread, const char *line)
{
	if (line[0])
		return line[0] == 'r' ? PP_RUNNING : PP_BLOCKED;
	char state = pp_proc_thread_state(thread->tid);

	return state == 0 ? PP_ACTIVITY_UNKNOWN : state == 'R' ? PP_RUNNING : PP_BLOCKED;
}

enum pp_activity pp_probe_state(const struct pp_probe *probe, const struct pp_thread *thread)
{
	return activity_of(thread, read_line(thread, probe->syscall_fd, "syscall"));
}

struct blocked_thread {
	struct pp_probe *probe;
	struct pp_thread *thread;
	const struct pp_regs *regs;
	uint64_t top_word; /* what the stack must begin with, or 0 */
	struct pp_stream_sample *sample;
};

/*
 * The child of a process that is not dumpable cannot open its own "mem". It reads in place, as the
 * handler does, and the guard catches a fault.
 */
static size_t copy_stack(const struct pp_thread *thread, uint64_t sp, void *bytes_ret,
			 struct pp_target *target)
{
	size_t size = PP_MIN(thread->stack_end_avma - sp, (uint64_t)STACK_COPY_SIZE);
	size_t copied = pp_proc_memory_read(sp, bytes_ret, size);

	if (copied > 0 || !pp_faults_are_caught || sp < thread->stack_start_avma ||
	    sp >= thread->stack_end_avma) {
		target->view = pp_proc_memory_view;
		return copied;
	}
	memcpy(bytes_ret, (const void *)sp, size);
	return size;
}

/* The thread may end, and its stack go, at any moment. So the walk reads copies of that. */
static void walk_blocked(void *argument)
{
	static uint64_t stack[STACK_COPY_SIZE / sizeof(uint64_t)];
	static uint64_t scratch[PP_STACK_MAX_FRAMES];
	const struct blocked_thread *blocked = argument;
	struct pp_thread *thread = blocked->thread;
	uint64_t sp = blocked->regs->value[PP_REG_SP];
	struct pp_walk *walk = pp_thread_blocked_walk(thread);
	struct pp_target target = pp_modules_target();
	size_t size = copy_stack(thread, sp, stack, &target);

	if (blocked->top_word != 0 && (size < sizeof(*stack) || stack[0] != blocked->top_word))
		return;
	target.stack = (struct pp_view){ (const void *)stack, sp, size };
	if (!blocked->probe->has_walked)
		*walk = (struct pp_walk){ 0 };
	blocked->probe->has_walked = false;
	pp_unwind(&pp_own_unwinder, &target, blocked->regs, walk);
	blocked->probe->has_walked = true;
	pp_annotate(thread, &target, blocked->regs, walk, scratch, blocked->sample);
}

/* Unwind tables are read in place. If one faults, the wait has no stack. */
static void unwind_once(struct blocked_thread blocked)
{
	const struct pp_stream_sample unseen = *blocked.sample;

	if (!pp_thread_map_buffers(blocked.thread) || !pp_unload_guard_try())
		return;
	if (!pp_sampler_guard_run(walk_blocked, &blocked))
		*blocked.sample = unseen;
	pp_unload_guard_release();
}

/* A wait keeps its stack however long it lasts, so it gets the tables that its walk asks for. */
static void unwind(struct blocked_thread blocked)
{
	enum { MAX_WALKS_AGAIN = 4 };
	const struct pp_stream_sample unseen = *blocked.sample;

	unwind_once(blocked);
	for (int i = 0; i < MAX_WALKS_AGAIN && pp_unwind_tables_load(); i++) {
		*blocked.sample = unseen;
		unwind_once(blocked);
	}
}

/* For a thread whose "syscall" file cannot be read. */
static void unwind_noted_call(struct pp_probe *probe, struct pp_thread *thread,
			      struct pp_stream_sample *sample)
{
	const struct pp_noted_call *call = &thread->noted_call;
	uint64_t frame_avma = call->frame_avma;
	struct pp_regs regs;

	if (frame_avma == 0)
		return;
	pp_regs_from_frame(&regs, frame_avma, call->end_avma, call->caller_fp, call->function_avma);
	unwind((struct blocked_thread){ probe, thread, &regs, call->return_avma, sample });
}

enum pp_activity pp_probe_activity(struct pp_probe *probe, struct pp_thread *thread,
				   struct pp_stream_sample *sample_ret,
				   struct pp_blocked_call *call_ret)
{
	const char *text = read_line(thread, probe->syscall_fd, "syscall");
	enum pp_activity activity = activity_of(thread, text);
	struct pp_regs regs;

	*sample_ret = (struct pp_stream_sample){ .activity = activity, .stop = PP_STOP_UNSEEN };
	*call_ret = (struct pp_blocked_call){ 0 };
	if (activity == PP_BLOCKED && text[0] == 0)
		unwind_noted_call(probe, thread, sample_ret);
	if (activity != PP_BLOCKED || text[0] == 0)
		return activity;
	struct pp_blocked_call call = pp_blocked_call_parse(text);

	*call_ret = call;
	*sample_ret = pp_blocked_call_sample(&call);
	pp_regs_from_wait(&regs, call.sp, call.pc);
	if (call.is_in_call)
		pp_regs_add_arguments(&regs, call.arguments);
	if (call.pc != 0)
		unwind((struct blocked_thread){ probe, thread, &regs, 0, sample_ret });
	return PP_BLOCKED;
}
