#include "preload/sampler/proc/memory.h"

#include "preload/blocking/sys.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/fault_guard.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/wake.h"

static long memory_fd = -1;
static bool is_kept;

static void open_memory(void)
{
	if (memory_fd < 0)
		memory_fd = pp_proc_thread_open(pp_sampler_tid, "mem");
}

void pp_proc_memory_open(void)
{
	is_kept = true;
	open_memory();
}

/* Not by process_vm_readv, for which many seccomp filters kill. */
size_t pp_proc_memory_read(uint64_t avma, void *bytes_ret, size_t size)
{
	open_memory();
	long got = pp_sys(pread64, memory_fd, bytes_ret, size, avma);

	return got > 0 ? got : 0;
}

bool pp_proc_memory_copy(uint64_t avma, void *bytes_ret, size_t size)
{
	return pp_proc_memory_read(avma, bytes_ret, size) == size;
}

uint64_t pp_proc_memory_word(uint64_t avma)
{
	uint64_t word = 0;

	return pp_proc_memory_copy(avma, &word, sizeof(word)) ? word : 0;
}

bool pp_proc_memory_view(void *context __attribute__((unused)), uint64_t avma,
			 struct pp_view *view_ret)
{
	static unsigned char bytes[2 * PP_LEAST_PAGE_BYTES];
	uint64_t base_avma = avma & -(uint64_t)PP_LEAST_PAGE_BYTES;

	*view_ret = (struct pp_view){ bytes, base_avma,
				      pp_proc_memory_read(base_avma, bytes, sizeof(bytes)) };
	return avma + 8 <= base_avma + view_ret->size;
}

bool pp_sampler_guard_run(void (*body)(void *argument), void *argument)
{
	return pp_on_sampler() && pp_guard_run(&pp_sampler_fault_guard, true, body, argument);
}

/* An open file would keep /proc from being unmounted. */
static uint64_t close_unless_kept(uint64_t now_ns __attribute__((unused)))
{
	if (memory_fd >= 0 && !is_kept) {
		pp_sys(close, memory_fd);
		memory_fd = -1;
	}
	return PP_NEVER;
}

static void forget_descriptor(void)
{
	memory_fd = -1;
}

const struct pp_component pp_component_proc_memory = { .new_sampler = forget_descriptor,
						       .poll = close_unless_kept };
