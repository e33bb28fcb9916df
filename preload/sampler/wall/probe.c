#include "preload/sampler/wall/probe.h"

#include <linux/futex.h>
#include <sys/resource.h>

#include "preload/blocking/sys.h"
#include "preload/blocking/unload_guard.h"
#include "preload/sampler/proc/memory.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/modules.h"
#include "unwind/arch.h"
#include "unwind/memory/target.h"
#include "unwind/unwinder.h"

enum { STACK_COPY_SIZE = 8 << 10, SYSCALL_ARGUMENTS = 6 };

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
bool pp_probe_delay(const struct pp_probe *probe, const struct pp_thread *thread,
		    uint64_t *delay_ns_ret)
{
	const char *text = read_line(thread, probe->schedstat_fd, "schedstat");

	/* A kernel that does not keep the figures gives zeros. */
	if (!text[0] || pp_after(text, "0 0 0"))
		return false;
	pp_take_number(&text, 10);
	*delay_ns_ret = pp_take_number(&text, 10);
	return true;
}

struct blocked_thread {
	struct pp_probe *probe;
	struct pp_thread *thread;
	const struct pp_regs *regs;
	struct pp_stream_sample *sample;
};

/* The thread may end, and its stack go, at any moment. So the walk reads copies of that. */
static void walk_blocked(void *argument)
{
	static unsigned char stack[STACK_COPY_SIZE];
	static uint64_t scratch[PP_STACK_MAX_FRAMES];
	const struct blocked_thread *blocked = argument;
	struct pp_thread *thread = blocked->thread;
	uint64_t sp = blocked->regs->value[PP_REG_SP], to_top = thread->stack_end_avma - sp;
	struct pp_walk *walk = pp_thread_blocked_walk(thread);
	struct pp_target target = pp_modules_target();

	target.view = pp_proc_memory_view;
	target.stack =
		(struct pp_view){ stack, sp,
				  pp_proc_memory_read(sp, stack, PP_MIN(to_top, sizeof(stack))) };
	if (!blocked->probe->has_walked)
		*walk = (struct pp_walk){ 0 };
	blocked->probe->has_walked = false;
	pp_unwind(&pp_own_unwinder, &target, blocked->regs, walk);
	blocked->probe->has_walked = true;
	pp_annotate(thread, &target, blocked->regs, walk, scratch, blocked->sample);
}

/* Unwind tables are read in place. If one faults, the wait has no stack. */
static void unwind(struct pp_probe *probe, struct pp_thread *thread, const struct pp_regs *regs,
		   struct pp_stream_sample *sample)
{
	const struct pp_stream_sample unseen = *sample;

	if (!pp_thread_map_buffers(thread) || !pp_unload_guard_try())
		return;
	if (!pp_sampler_guard_run(walk_blocked,
				  &(struct blocked_thread){ probe, thread, regs, sample }))
		*sample = unseen;
	pp_unload_guard_release();
}

/* futex(address, operation, value, timeout) */
static bool is_untimed_wait(uint64_t call, const uint64_t *arguments)
{
	uint64_t operation =
		arguments[1] & 0x7f /* less FUTEX_PRIVATE_FLAG and FUTEX_CLOCK_REALTIME */;

	return call == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	       arguments[3] == 0;
}

/* The line is "running", "-1 SP PC" outside a call, or the call, its arguments, SP and PC. */
enum pp_activity pp_probe_activity(struct pp_probe *probe, struct pp_thread *thread,
				   struct pp_stream_sample *sample_ret)
{
	const char *text = read_line(thread, probe->syscall_fd, "syscall");
	uint64_t arguments[SYSCALL_ARGUMENTS];
	struct pp_regs regs;

	if (text[0] == 0 || text[0] == 'r')
		return text[0] ? PP_RUNNING : PP_ACTIVITY_UNKNOWN;
	*sample_ret = (struct pp_stream_sample){ .activity = PP_BLOCKED, .stop = PP_STOP_UNSEEN };
	if (text[0] == '-') {
		text += 2;
	} else {
		sample_ret->syscall = pp_take_number(&text, 10);
		for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
			arguments[i] = pp_take_number(&text, 16);
		sample_ret->flags =
			PP_SAMPLE_HAS_SYSCALL |
			(is_untimed_wait(sample_ret->syscall, arguments) ? PP_SAMPLE_UNTIMED_WAIT
									 : 0);
	}
	uint64_t sp = pp_take_number(&text, 16), pc = pp_take_number(&text, 16);

	pp_regs_from_wait(&regs, sp, pc);
	if (sample_ret->flags & PP_SAMPLE_HAS_SYSCALL)
		pp_regs_add_arguments(&regs, arguments);
	if (pc != 0)
		unwind(probe, thread, &regs, sample_ret);
	return PP_BLOCKED;
}
