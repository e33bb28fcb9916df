#include "preload/host/requests/sampler.h"

#include <sched.h>

#include "preload/blocking/sys.h"
#include "preload/sampler/main/jobs.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/wake.h"

/* With no CLONE_FILES or CLONE_FS, the thread has its own descriptors and working directory. */
#define CLONE_FLAGS                                                                                \
	(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS | CLONE_PARENT_SETTID |            \
	 CLONE_CHILD_CLEARTID)

/*
 * Not by pthread_create: that would take libc off its single-threaded paths for stdio and malloc,
 * and keep the process alive after main calls pthread_exit.
 */
static long clone_sampler(void)
{
	pp_seccomp_bind_sampler();
	if (!pp_seccomp_allows(PP_CALL(clone), (const long[6]){ CLONE_FLAGS }))
		return -EPERM;
	return pp_arch_clone(CLONE_FLAGS, pp_sampler_stack_top(), &pp_sampler_tid,
			     pp_arch_dummy_tls(), pp_sampler_main);
}

long pp_sampler_start(void)
{
	/* The new thread inherits this mask, and keeps it. */
	uint64_t mask = pp_block_signals();

	pp_mailbox_open();

	long result = clone_sampler();

	if (result < 0) {
		pp_mailbox_close();
		pp_job_give_up(&result);
		pp_process_deactivate();
	} else {
		result = pp_mailbox_await_start();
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
