#include "preload/sampler/wall/probe.h"

#include <linux/futex.h>
#include <sys/resource.h>

#include "preload/host/start/run.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/arch/x86_64/context.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/modules.h"

enum { STACK_COPY_SIZE = 8 << 10, VIEW_SIZE = 8 << 10, SYSCALL_ARGUMENTS = 6 };

/* The thread may end, and its stack go, at any moment. So all is read through the kernel. */
static long memory_fd;

void pp_outside_attach(void)
{
	memory_fd = -1;
}

static int open_to_keep(const struct pp_thread *thread, const char *file)
{
	long fd = pp_proc_thread_open(thread->tid, file);

	if (fd >= 0 && (uint64_t)fd < pp_limit(RLIMIT_NOFILE) / 2)
		return fd;
	if (fd >= 0)
		pp_sys(SYS_close, fd);
	return -1;
}

static long memory(void)
{
	if (memory_fd < 0)
		memory_fd = pp_proc_thread_open(pp_sampler_tid(), "mem");
	return memory_fd;
}

/* Not by process_vm_readv, for which many seccomp filters kill. */
size_t pp_proc_memory_read(uint64_t avma, void *bytes_ret, size_t size)
{
	long got = pp_sys(SYS_pread64, memory(), bytes_ret, size, avma);

	return got > 0 ? got : 0;
}

void pp_outside_open(struct pp_thread *thread)
{
	memory();
	thread->watch.wall.syscall_fd = open_to_keep(thread, "syscall");
	thread->watch.wall.schedstat_fd = open_to_keep(thread, "schedstat");
}

void pp_outside_close(struct pp_thread *thread)
{
	if (thread->watch.wall.syscall_fd >= 0)
		pp_sys(SYS_close, thread->watch.wall.syscall_fd);
	if (thread->watch.wall.schedstat_fd >= 0)
		pp_sys(SYS_close, thread->watch.wall.schedstat_fd);
}

/* Valid until the next call. Empty if the file cannot be read. */
static const char *read_line(const struct pp_thread *thread, int fd, const char *file)
{
	static char text[256];
	long size = fd >= 0 ? pp_sys(SYS_pread64, fd, text, sizeof(text) - 1, 0)
			    : pp_proc_thread_read(thread->tid, file, text, sizeof(text));

	text[size > 0 ? size : 0] = 0;
	return text;
}

bool pp_outside_delay(struct pp_thread *thread, uint64_t *delay_ns_ret)
{
	const char *text = read_line(thread, thread->watch.wall.schedstat_fd, "schedstat");

	/* A kernel that does not keep the figures gives zeros. */
	if (!text[0] || pp_after(text, "0 0 0"))
		return false;
	pp_take_number(&text, 10);
	*delay_ns_ret = pp_take_number(&text, 10);
	return true;
}

static struct pp_stack copy(unsigned char *bytes, uint64_t avma, size_t size)
{
	return (struct pp_stack){ bytes, avma, pp_proc_memory_read(avma, bytes, size) };
}

static bool view_copy(void *context __attribute__((unused)), uint64_t avma,
		      struct pp_stack *view_ret)
{
	static unsigned char bytes[VIEW_SIZE];

	*view_ret = copy(bytes, avma & -(uint64_t)PP_PAGE_SIZE, sizeof(bytes));
	return avma + 8 <= view_ret->base_avma + view_ret->size;
}

static void unwind(struct pp_thread *thread, const struct pp_regs *regs,
		   struct pp_stream_sample *sample)
{
	static unsigned char bytes[STACK_COPY_SIZE];
	static uint64_t scratch[PP_STACK_MAX_FRAMES];
	uint64_t sp = regs->value[PP_REG_SP], to_top = thread->stack_end_avma - sp;
	struct pp_walk *walk = pp_thread_blocked_walk(thread);

	if (!pp_unload_guard_try())
		return;
	const struct pp_unwind_source source = { .find_object = pp_modules_find,
						 .view = view_copy,
						 .stack = copy(bytes, sp,
							       PP_MIN(to_top, sizeof(bytes))),
						 .generation = pp_modules_generation(),
						 .method = pp_process.settings.unwind };

	if (!thread->watch.wall.has_walked)
		*walk = (struct pp_walk){ 0 };
	thread->watch.wall.has_walked = true;
	pp_unwind(&source, regs, walk);
	pp_annotate(thread, &source, walk, scratch, sample);
	pp_unload_guard_release();
}

static bool is_untimed_wait(uint64_t call, const uint64_t *arguments)
{
	uint64_t operation = arguments[1] & 0x7f;

	return call == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	       arguments[3] == 0;
}

/* The line is "running", "-1 SP PC" outside a call, or the call, its arguments, SP and PC. */
enum pp_activity pp_blocked_stack_read(struct pp_thread *thread,
				       struct pp_stream_sample *sample_ret)
{
	const char *text = read_line(thread, thread->watch.wall.syscall_fd, "syscall");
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
		unwind(thread, &regs, sample_ret);
	return PP_BLOCKED;
}
