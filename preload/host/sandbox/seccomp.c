#include "preload/host/sandbox/seccomp.h"

#include <linux/seccomp.h>
#include <string.h>

#include "preload/blocking/mailbox.h"
#include "preload/blocking/sys.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/sandbox/calls.h"
#include "preload/host/sandbox/keep_out.h"
#include "preload/host/sandbox/trial.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/pure/bpf.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/rights.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"

static uint32_t action_for(const struct sock_fprog *filter, enum pp_syscall call)
{
	return pp_bpf_run(filter, call, (const long[6]){ 0 }) & SECCOMP_RET_ACTION_FULL;
}

static bool lets_through(const struct sock_fprog *filter, enum pp_syscall call)
{
	uint32_t action = action_for(filter, call);

	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

/* The handler must be able to return, and the sampler to sleep, to write and to exit. */
static bool can_record_under(const struct sock_fprog *filter, bool binds_sampler)
{
	return lets_through(filter, PP_CALL(rt_sigreturn)) &&
	       (!binds_sampler ||
		(lets_through(filter, PP_CALL(rt_sigtimedwait)) &&
		 lets_through(filter, PP_CALL(pwrite64)) && lets_through(filter, PP_CALL(exit))));
}

/* A new image tests the filter, and does without what else it forbids. */
static bool can_start_under(const struct sock_fprog *filter)
{
	struct pp_listed_call call;

	for (size_t i = 0; pp_listed_call(i, &call); i++) {
		if (pp_call_is_essential(call.number) &&
		    !pp_bpf_is_harmless(pp_bpf_run(filter, call.number, call.arguments)))
			return false;
	}
	return true;
}

static bool is_sound(const struct sock_fprog *filter)
{
	return pp_is_readable((uintptr_t)filter) && filter->len > 0 &&
	       filter->len <= BPF_MAXINSNS && pp_is_readable((uintptr_t)filter->filter);
}

static void add_copy(struct pp_new_filter *added, const struct sock_fprog *filter)
{
	size_t size = filter->len * sizeof(*filter->filter);
	void *code = pp_map(size);

	if (!code)
		return;
	added->copy = (struct sock_fprog){ filter->len, memcpy(code, filter->filter, size) };
	added->number = pp_seccomp_add(&added->copy, added->is_for_sampler);
}

/* The filter may forbid mmap. */
static void map_buffers(void)
{
	PP_FOR_EACH_THREAD(thread) {
		if (thread->state != 0)
			pp_thread_map_buffers(thread);
	}
}

void pp_seccomp_check_sampler(void)
{
	if (pp_seccomp_kills_threads &&
	    pp_sampler_call((struct pp_job){ .run = pp_job_count_threads }) == 0)
		pp_sampler_stop(
			"the recording ends here, since the program's seccomp filter can kill "
			"its last thread, and without /proc that would go unnoticed");
}

/* Why the recording cannot go on under the filter, or NULL. */
static const char *reason_to_stop(const struct sock_fprog *filter,
				  const struct pp_new_filter *added)
{
	if (added->is_for_all_threads && pp_rights.has_copied_filter)
		return "the recording ends here, since the sampler thread would make the program's "
		       "seccomp call fail";
	if (!can_record_under(filter, added->is_for_sampler))
		return "the recording ends here, since the program's seccomp filter forbids calls "
		       "that sampling needs";
	return NULL;
}

struct pp_new_filter pp_seccomp_before_install(bool is_strict, const void *program, unsigned flags)
{
	static struct sock_filter kill_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	const struct sock_fprog everything = { 1, &kill_all },
				*filter = is_strict ? &everything : program;
	struct pp_new_filter added = { .number = -1 };

	/* Libraries find out what the kernel can do by calls that have no filter. */
	if (!is_sound(filter) || pp_is_vfork_child())
		return added;
	added.is_for_all_threads = flags & SECCOMP_FILTER_FLAG_TSYNC;
	added.is_for_sampler = added.is_for_all_threads || pp_rights_is_model();

	const char *why = reason_to_stop(filter, &added);
	bool can_start = can_start_under(filter);

	/* What follows cannot be undone, so a call that is going to fail must not get there. */
	if ((why || !can_start) && pp_is_active() && !is_strict &&
	    pp_trial_refuses_filter(filter, flags))
		return added;
	if (!can_start)
		pp_keep_out_of_descendants();
	if (why)
		pp_sampler_stop(why);
	if (pp_is_active() && !lets_through(filter, PP_CALL(mmap)))
		map_buffers();
	pp_sampler_call((struct pp_job){ .run = pp_job_prepare_for_filter });
	if (added.is_for_all_threads)
		pp_seccomp_bind_sampler();
	add_copy(&added, filter);
	if (added.number < 0)
		pp_sampler_stop(
			"the recording ends here, since the program sets too many seccomp filters");
	return added;
}

void pp_seccomp_after_install(const struct pp_new_filter *filter, bool has_succeeded)
{
	if (filter->number < 0)
		return;
	if (!has_succeeded) {
		pp_seccomp_cancel(filter->number);
		return;
	}
	pp_note("the program set a seccomp filter; what that forbids, preprof goes without", 0);
	if (filter->is_for_sampler && !filter->is_for_all_threads &&
	    pp_sampler_call((struct pp_job){ pp_job_follow_filter, { (long)&filter->copy } }) != 0)
		pp_sampler_stop("the recording ends here, since the sampler thread could not be "
				"put under the program's seccomp filter");
	pp_seccomp_check_sampler();
}
