#include "preload/host/sandbox/trial.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "preload/blocking/lock.h"
#include "preload/blocking/sys.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/sandbox/calls.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/pure/mask.h"

/* In a page that the child shares. */
struct findings {
	volatile size_t index; /* of the call that the child is about to make, or that killed it */
	volatile bool can_be_reaped, is_done;
	volatile long result;
};

static struct findings *map_findings(void)
{
	long page = pp_sys(mmap, 0, PP_LEAST_PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return page < 0 ? NULL : (struct findings *)page;
}

/* No core dump is written to a file under a limit of 1 byte, and none to a pipe under just that. */
static void forbid_core_dump(void)
{
	if (pp_sys(prlimit64, 0, RLIMIT_CORE, (&(struct rlimit){ 1, 1 }), NULL) != 0)
		pp_sys(prlimit64, 0, RLIMIT_CORE, (&(struct rlimit){ 0, 0 }), NULL);
}

/*
 * After unshare(CLONE_NEWPID) the next child may be the namespace's init, and its exit ends that.
 */
static bool would_be_init(void)
{
	struct stat own, childs = { 0 };

	if (pp_sys(newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid", &own, 0) != 0)
		return false;
	pp_sys(newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid_for_children", &childs, 0);
	return childs.st_ino != own.st_ino;
}

/*
 * Returns 0 in the child; and in the parent, once the child has ended, 1 or a negative errno. A
 * child with no exit signal raises no SIGCHLD, and wait() passes over it. With every signal
 * blocked, a call that traps kills it too.
 */
static long fork_unseen(struct findings *findings)
{
	long pid = would_be_init() ? -EINVAL : pp_sys(clone, CLONE_VFORK, 0, 0, 0, 0);

	if (pid == 0) {
		forbid_core_dump();
		pp_sys(wait4, -1, NULL, WNOHANG, NULL);
		findings->can_be_reaped = true;
		pp_block_signals();
		return 0;
	}
	while (pid > 0 && findings->can_be_reaped &&
	       pp_sys(wait4, pid, NULL, __WCLONE, NULL) == -EINTR)
		continue;
	return pid < 0 ? pid : findings->can_be_reaped ? 1 : -EPERM;
}

static _Noreturn void finish(struct findings *findings)
{
	findings->is_done = true;
	for (;;)
		pp_sys(exit_group, 0);
}

static _Noreturn void end_thread(void)
{
	for (;;)
		pp_sys(exit, 0);
}

static void try_thread(void)
{
	static _Atomic uint32_t tid;
	static _Alignas(64) char stack[2048];

	pp_arch_clone(PP_SAMPLER_CLONE_FLAGS, stack + sizeof(stack), &tid, pp_arch_dummy_tls(),
		      end_thread);
	for (uint32_t seen; (seen = tid) != 0;)
		pp_futex_wait(&tid, seen, PP_MS_NS);
}

static void return_at_once(void)
{
}

static void try_signal(void)
{
	const struct pp_kernel_action action = { return_at_once, PP_SA_RESTORER, pp_sigreturn, 0 };

	pp_sys(rt_sigaction, SIGURG, &action, NULL, sizeof(action.mask));
	pp_sys(tgkill, pp_sys(getpid), pp_sys(gettid), SIGURG);
	pp_set_signal_mask(~pp_signal_bit(SIGURG));
	pp_block_signals();
}

/*
 * Calls that cannot be made to fail are tried in earnest, or have been by the time of the others.
 */
static void try_call(const struct pp_listed_call *call)
{
	const long *a = call->arguments;

	if (call->number == PP_CALL(clone) && a[0] == PP_SAMPLER_CLONE_FLAGS)
		try_thread();
	else if (call->number == PP_CALL(rt_sigreturn))
		try_signal();
	else if (call->number != PP_CALL(clone) && call->number != PP_CALL(exit) &&
		 call->number != PP_CALL(exit_group))
		pp_sys_call(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* A child gets as far as the next call that kills. Returns that call's number, or -1 for none. */
static long find_killing_call(struct findings *findings)
{
	struct pp_listed_call call;
	long result = fork_unseen(findings);

	if (result == 0) {
		for (; pp_listed_call(findings->index, &call); findings->index++)
			try_call(&call);
		finish(findings);
	}
	if (result < 0)
		return PP_CALL(clone);
	return !findings->is_done && pp_listed_call(findings->index++, &call) ? (long)call.number
									      : -1;
}

/* After an essential call the search goes on, so that the reason can be written without harm. */
enum pp_trial_result pp_trial_of_calls(void)
{
	struct findings *findings = map_findings();
	enum pp_trial_result result = PP_ALL_HARMLESS;

	if (!findings)
		return PP_UNTESTED;
	for (long number; result != PP_UNTESTED && (number = find_killing_call(findings)) >= 0;) {
		pp_seccomp_forbid(number);
		if (number == PP_CALL(clone))
			result = PP_UNTESTED;
		else if (pp_call_is_essential(number))
			result = PP_ESSENTIAL_FORBIDDEN;
		else if (result == PP_ALL_HARMLESS)
			result = PP_SOME_FORBIDDEN;
	}
	if (result != PP_UNTESTED)
		pp_unmap(findings, PP_LEAST_PAGE_BYTES);
	return result;
}

/* The kernel checks all of a filter, also what a first instruction that allows every call skips. */
bool pp_trial_refuses_filter(const struct sock_fprog *filter, unsigned flags)
{
	struct findings *findings = filter->len < BPF_MAXINSNS ? map_findings() : NULL;

	if (!findings)
		return false;
	if (fork_unseen(findings) == 0) {
		struct sock_filter *code = pp_map((filter->len + 1) * sizeof(*code));

		if (code && pp_sys_may(seccomp, SECCOMP_SET_MODE_FILTER, flags)) {
			code[0] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
			memcpy(code + 1, filter->filter, filter->len * sizeof(*code));
			findings->result = pp_sys(seccomp, SECCOMP_SET_MODE_FILTER, flags,
						  (&(struct sock_fprog){ filter->len + 1, code }));
		}
		finish(findings);
	}
	bool is_refused = findings->result == -EINVAL || findings->result == -EACCES;

	pp_unmap(findings, PP_LEAST_PAGE_BYTES);
	return is_refused;
}
