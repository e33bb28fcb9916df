#include "preload/host/process/seccomp.h"

#include <linux/seccomp.h>
#include <string.h>

#include "preload/blocking/mailbox.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/env.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/pure/bpf.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

static _Atomic bool forbids_start;

bool pp_seccomp_forbids_start(void)
{
	return forbids_start;
}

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

static bool can_start_under(const struct sock_fprog *filter)
{
	static const struct {
		uint16_t number, class;
	} calls[] = {
#define PP_SYSCALL(name, class) { PP_CALL_##name, PP_SYSCALL_##class },
#include "preload/signal_safe/base/syscalls.def"
#undef PP_SYSCALL
	};

	for (size_t i = 0; i < PP_COUNT_OF(calls); i++) {
		bool is_made = calls[i].class != PP_SYSCALL_PERF_ENGINE ||
			       pp_process.settings.engine == PP_ENGINE_PERF;

		if (is_made && !pp_bpf_is_harmless(action_for(filter, calls[i].number)))
			return false;
	}
	return true;
}

static bool is_sound(const struct sock_fprog *filter)
{
	return pp_is_readable((uintptr_t)filter) && filter->len > 0 &&
	       filter->len <= BPF_MAXINSNS && pp_is_readable((uintptr_t)filter->filter);
}

/* Add a copy to the gate. Returns its number, or -1. */
static int add_copy(const struct sock_fprog *filter, bool binds_sampler)
{
	size_t size = filter->len * sizeof(*filter->filter);
	void *code = pp_map(size);

	if (!code)
		return -1;
	return pp_seccomp_add(
		&(struct sock_fprog){ filter->len, memcpy(code, filter->filter, size) },
		binds_sampler);
}

void pp_seccomp_check_sampler(void)
{
	if (pp_seccomp_kills_threads &&
	    pp_sampler_call((struct pp_job){ .run = pp_job_can_see_threads }) == 0)
		pp_sampler_stop(
			"the recording ends here, since the program's seccomp filter can kill "
			"its last thread, and without /proc that would go unnoticed");
}

int pp_seccomp_before_install(bool is_strict, const void *program, unsigned flags)
{
	static struct sock_filter kill_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	const struct sock_fprog everything = { 1, &kill_all },
				*filter = is_strict ? &everything : program;
	bool binds_sampler = flags & SECCOMP_FILTER_FLAG_TSYNC;

	/* Libraries find out what the kernel can do by calls that have no filter. */
	if (!is_sound(filter) || pp_is_vfork_child())
		return -1;
	if (!can_start_under(filter) && pp_env_get("LD_PRELOAD") &&
	    !atomic_exchange(&forbids_start, true))
		pp_env_set("PREPROF_RUN", PP_NO_RUN);
	if (!can_record_under(filter, binds_sampler))
		pp_sampler_stop(
			"the recording ends here, since the program's seccomp filter forbids "
			"calls that sampling needs");
	pp_note("the program set a seccomp filter; what that forbids, preprof goes without", 0);
	int number = add_copy(filter, binds_sampler);

	/* The sampler could be between checking a call and making it, so wait for a round. */
	if (binds_sampler)
		pp_sampler_call((struct pp_job){ 0 });
	if (number < 0)
		pp_sampler_stop(
			"the recording ends here, since the program sets too many seccomp filters");
	pp_seccomp_check_sampler();
	return number;
}

void pp_seccomp_install_failed(int number)
{
	if (number >= 0)
		pp_seccomp_cancel(number);
}
