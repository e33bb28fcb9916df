#include "preload/host/requests/sampler.h"

#include <sched.h>
#include <sys/mman.h>

#include "preload/blocking/sys.h"
#include "preload/host/requests/task_limit.h"
#include "preload/sampler/main/jobs.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/wake.h"

/*
 * Not by pthread_create: that would take libc off its single-threaded paths for stdio and malloc,
 * and keep the process alive after main calls pthread_exit.
 */
static long clone_sampler(void)
{
	char *stack = pp_sampler_stack;

	if (!stack) {
		if (!(stack = pp_map(PP_SAMPLER_STACK_SIZE)))
			return -ENOMEM;
		pp_sys(mprotect, stack, PP_MOST_PAGE_BYTES, PROT_NONE);
		pp_sampler_stack = stack;
	}
	pp_seccomp_bind_sampler();
	if (!pp_seccomp_allows(PP_CALL(clone), (const long[6]){ PP_SAMPLER_CLONE_FLAGS }))
		return -EPERM;
	return pp_arch_clone(PP_SAMPLER_CLONE_FLAGS, stack + PP_SAMPLER_STACK_SIZE, &pp_sampler_tid,
			     pp_arch_dummy_tls(), pp_sampler_main);
}

static long clone_within_limits(void)
{
	struct rlimit before;

	if (pp_cgroup_is_crowded())
		return -EAGAIN;
	bool is_halved = pp_task_limit_halve(&before);
	long result = clone_sampler();

	if (is_halved)
		pp_task_limit_restore(&before);
	return result;
}

/* The child of clone may have a single page of stack, which is too little to write a file. */
void pp_sampler_refuse(const char *why, int error)
{
	uint64_t mask = pp_block_signals();
	char *stack = pp_map(PP_SAMPLER_STACK_SIZE);

	if (stack) {
		pp_arch_call_on_stack((const long[]){ (long)why, error }, pp_job_give_up,
				      stack + PP_SAMPLER_STACK_SIZE);
		pp_unmap(stack, PP_SAMPLER_STACK_SIZE);
	}
	pp_process_deactivate();
	pp_set_signal_mask(mask);
}

long pp_sampler_start(bool is_descendant)
{
	/* The new thread inherits this mask, and keeps it. */
	uint64_t mask = pp_block_signals();

	pp_mailbox_open();

	long tid = is_descendant ? clone_within_limits() : clone_sampler();
	long result = tid < 0 ? 0 : pp_mailbox_await_start();

	if (tid < 0) {
		pp_mailbox_close();
		pp_sampler_refuse(
			tid == -EAGAIN
				? "the recording ends here, since no sampler thread could be "
				  "started within the limit on processes (ulimit -u, or pids.max)"
				: "the recording ends here, since no sampler thread could be "
				  "started",
			tid == -EAGAIN ? 0 : (int)-tid);
	}
	pp_set_signal_mask(mask);
	return result;
}

long pp_sampler_call(struct pp_job job)
{
	return pp_mailbox_is_open() && pp_is_active() ? pp_mailbox_call(job) : -ESRCH;
}

bool pp_sampler_join(enum pp_detach_reason reason, int wait_status)
{
	uint32_t tid = pp_sampler_tid;

	return pp_is_own_process() &&
	       pp_sampler_call((struct pp_job){ pp_job_leave, { reason, wait_status } }) == 0 &&
	       pp_mailbox_await_exit(tid);
}

void pp_sampler_exit(int wait_status)
{
	if (pp_mailbox_is_open() && pp_is_own_process())
		pp_sampler_call((struct pp_job){ pp_job_leave, { PP_DETACH_EXIT, wait_status } });
}

void pp_sampler_stop(const char *why)
{
	if (!pp_is_own_process())
		return;
	pp_note(why, 0);
	pp_sampler_join(PP_DETACH_STOP, 0);
	pp_process_deactivate();
}
