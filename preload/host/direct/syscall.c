/*
 * syscall, prctl and ptrace, interposed: by these, programs make the calls that the library follows
 * without libc's functions for them. Context: the program's threads.
 */
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/process/exec.h"
#include "preload/host/process/fork.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/sandbox/credentials.h"
#include "preload/host/sandbox/keep_out.h"
#include "preload/host/sandbox/landlock.h"
#include "preload/host/sandbox/seccomp.h"
#include "preload/host/signals/actions.h"
#include "preload/host/signals/altstack.h"
#include "preload/host/signals/masks.h"
#include "preload/host/signals/send.h"
#include "preload/host/signals/waits.h"
#include "preload/host/threads/lifetime.h"
#include "preload/host/threads/names.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/handler/restart.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/rights.h"
#include "preload/signal_safe/state/thread.h"

PP_INTERPOSE(syscall);
PP_INTERPOSE(prctl);
PP_INTERPOSE(ptrace);

static long call(long number, const long *a)
{
	return PP_REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* What would make the handler's own instructions or system calls raise a signal. */
static void stop_if_hostile(int option, long argument)
{
	if (option == PR_SET_TSC && argument == PR_TSC_SIGSEGV)
		pp_sampler_stop(
			"the recording ends here, since the program forbids reading the clock");
	if (option != PR_SET_SYSCALL_USER_DISPATCH || argument == PR_SYS_DISPATCH_OFF)
		return;
	pp_sampler_stop(
		"the recording ends here, since the program intercepts its own system calls");
	/* A stand-in makes a system call of its own, before the host's handler can allow that. */
	pp_actions_give_back();

	stack_t installed;

	if (pp_self && pp_sys(sigaltstack, NULL, &installed) == 0 &&
	    pp_thread_of_altstack(&installed))
		pp_altstack_remove(pp_self);
}

static long set_option(const long *a)
{
	int option = (int)a[0];
	struct pp_new_filter filter = { .number = -1 };

	if (option == PR_SET_SECCOMP &&
	    (a[1] == SECCOMP_MODE_STRICT || a[1] == SECCOMP_MODE_FILTER))
		filter = pp_seccomp_before_install(a[1] == SECCOMP_MODE_STRICT, (void *)a[2], 0);
	if (option == PR_SET_NO_NEW_PRIVS && !pp_is_vfork_child())
		pp_rights.has_no_new_privs = true;
	stop_if_hostile(option, a[1]);

	int result = PP_REAL(prctl)(option, a[1], a[2], a[3], a[4]);

	pp_seccomp_after_install(&filter, result >= 0);
	if (result >= 0 && option == PR_SET_NAME)
		pp_names_keep_whole((const char *)a[1]);
	if (result >= 0)
		pp_credentials_follow_call(SYS_prctl, a);
	return result;
}

static long set_filter(const long *a)
{
	unsigned operation = a[0];
	struct pp_new_filter filter = { .number = -1 };

	/* Strict mode with flags is how libraries ask whether the call exists. */
	if (operation == SECCOMP_SET_MODE_FILTER ||
	    (operation == SECCOMP_SET_MODE_STRICT && !(unsigned)a[1] && !a[2]))
		filter = pp_seccomp_before_install(operation == SECCOMP_SET_MODE_STRICT,
						   (void *)a[2], a[1]);

	long result = call(SYS_seccomp, a);

	pp_seccomp_after_install(&filter, result >= 0);
	return result;
}

/* These expect signals and threads, and pass SIGURG on in silence. */
static bool is_debugger(void)
{
	const char *name = pp_process.program_path;

	for (const char *rest; (rest = pp_find_after(name, "/"));)
		name = rest;
	return pp_after(name, "gdb") || pp_after(name, "lldb");
}

/* Each signal stops a traced process until its parent, which need not expect any, resumes it. */
static void before_ptrace(long request)
{
	if (request != PTRACE_TRACEME || !pp_is_active() || is_debugger())
		return;
	pp_keep_out_of_next_image();
	pp_sampler_stop(
		"the recording ends here, since the program has asked its parent to trace it");
}

static bool can_access(long avma, size_t size)
{
	return avma == 0 || (pp_is_readable(avma) && pp_is_readable(avma + size - 1));
}

/* False for a call that must fail. */
static bool set_signals(long number, const long *a, long *result_ret)
{
	size_t size =
		number == SYS_rt_sigaction ? sizeof(struct pp_kernel_action) : sizeof(uint64_t);

	if (!pp_process.pid || a[3] != sizeof(uint64_t) || !can_access(a[1], size) ||
	    !can_access(a[2], size))
		return false;
	if (number == SYS_rt_sigaction)
		*result_ret = pp_actions_call((int)a[0], (const void *)a[1], (void *)a[2]);
	else
		*result_ret = pp_masks_call((int)a[0], (const uint64_t *)a[1], (uint64_t *)a[2]);
	return true;
}

/*
 * By way of our function of the same name. The one that it wraps may be a library's own, made of
 * syscall() for want of one in an old libc, and that call is then passed on.
 */
static bool call_function(long number, const long *a, long *result_ret)
{
	static __thread bool is_inside;

	if (is_inside || !pp_process.pid ||
	    (number == SYS_sigaltstack &&
	     !(can_access(a[0], sizeof(stack_t)) && can_access(a[1], sizeof(stack_t)))))
		return false;
	is_inside = true;
	if (number == SYS_unshare)
		*result_ret = unshare((int)a[0]);
	else if (number == SYS_setns)
		*result_ret = setns((int)a[0], (int)a[1]);
	else if (number == SYS_chroot)
		*result_ret = chroot((const char *)a[0]);
	else if (number == SYS_mlockall)
		*result_ret = mlockall((int)a[0]);
	else
		*result_ret = sigaltstack((const stack_t *)a[0], (stack_t *)a[1]);
	is_inside = false;
	return true;
}

static long wait_through_samples(long number, const long *a)
{
	sigset_t mask;
	const struct pp_wait wait =
		pp_wait_begin(pp_wait_mask_of(number, a, &PP_SIGNAL_BITS(&mask)) ? &mask : NULL);
	long result;

	do
		result = call(number, a);
	while (pp_wait_goes_on(&wait, result));
	return result;
}

static long call_execve(const struct pp_launch *launch, const void *arguments)
{
	const long *a = arguments;

	return PP_REAL(syscall)(SYS_execve, a[0], a[1], launch->envp, a[3], a[4], a[5]);
}

static long call_execveat(const struct pp_launch *launch, const void *arguments)
{
	const long *a = arguments;

	return PP_REAL(syscall)(SYS_execveat, a[0], a[1], a[2], launch->envp, a[4], a[5]);
}

static long exec_directly(long number, const long *a)
{
	const long *from_path = number == SYS_execve ? a : a + 1;
	struct pp_launch launch = {
		.folder = number == SYS_execve ? AT_FDCWD : (int)a[0],
		.file = (const char *)from_path[0],
		.argv = (char *const *)from_path[1],
		.envp = (char *const *)from_path[2],
	};

	return pp_exec(&launch, number == SYS_execve ? call_execve : call_execveat, a);
}

static long make_process(long number, const long *a, unsigned long flags)
{
	long result = call(number, a);

	pp_fork_follow(result, flags);
	return result;
}

static long change_rights(long number, const long *a)
{
	long result = call(number, a);

	if (result == 0 && number == SYS_landlock_restrict_self)
		pp_landlock_follow((int)a[0], a[1]);
	else if (result == 0)
		pp_credentials_follow_call(number, a);
	return result;
}

/* A child on another stack, or on this one, could not return through a frame of ours. */
static bool is_plain_fork(long number, const long *a, unsigned long *flags_ret)
{
	/* How struct clone_args begins. */
	const struct {
		uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack;
	} *arguments = (const void *)a[0];

	if (number == SYS_clone3 && !pp_is_readable(a[0]))
		return false;
	*flags_ret = number == SYS_clone3 ? arguments->flags : (unsigned long)a[0];
	return !(*flags_ret & CLONE_VM) &&
	       !(number == SYS_clone3 ? arguments->stack : (uint64_t)a[1]);
}

/* False if the call is still to be made, as it is. */
static __attribute__((noinline)) bool intercept(long number, const long *a, long *result_ret)
{
	unsigned long flags = 0;

	switch (number) {
	case SYS_exit:
		pp_lifetime_exit_directly((int)a[0]);
		return false;
	case SYS_exit_group:
		pp_sampler_exit(pp_exit_status((int)a[0]));
		return false;
	case SYS_clone:
	case SYS_clone3:
		if (!is_plain_fork(number, a, &flags))
			return false;
		*result_ret = make_process(number, a, flags);
		return true;
#ifdef SYS_fork
	case SYS_fork:
		*result_ret = make_process(number, a, 0);
		return true;
#endif
	case SYS_execve:
	case SYS_execveat:
		*result_ret = exec_directly(number, a);
		return true;
	case SYS_unshare:
	case SYS_setns:
	case SYS_chroot:
	case SYS_mlockall:
	case SYS_sigaltstack:
		return call_function(number, a, result_ret);
	case SYS_tgkill:
		*result_ret = -1;
		return !pp_send_prepare((int)a[0], (int)a[1], (int)a[2]);
	case SYS_rt_sigaction:
	case SYS_rt_sigprocmask:
		return set_signals(number, a, result_ret);
	case SYS_rt_sigsuspend:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
	case SYS_io_uring_enter:
		*result_ret = wait_through_samples(number, a);
		return true;
	case SYS_ptrace:
		before_ptrace(a[0]);
		return false;
	case SYS_prctl:
		*result_ret = set_option(a);
		return true;
	case SYS_seccomp:
		*result_ret = set_filter(a);
		return true;
	case SYS_setuid:
	case SYS_setreuid:
	case SYS_setresuid:
	case SYS_setgid:
	case SYS_setregid:
	case SYS_setresgid:
	case SYS_setgroups:
	case SYS_capset:
	case SYS_landlock_restrict_self:
		*result_ret = change_rights(number, a);
		return true;
	default:
		return false;
	}
}

/* The caller of a thread that waits in libc's function may have to be proved from the code. */
__attribute__((used)) void *_Atomic pp_next_syscall;
__attribute__((visibility("hidden"))) long pp_jump_to_next_syscall(long number, long a, long b,
								   long c, long d, long e, long f);
PP_DEFINE_JUMP(pp_jump_to_next_syscall, pp_next_syscall);

/* With fixed parameters, the usual call is a tail call and leaves no frame of ours. */
PP_EXPORT long interposed_syscall(long number, long a, long b, long c, long d, long e,
				  long f) __asm__("syscall");
long interposed_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number != SYS_futex) {
		long result;

		if (intercept(number, (const long[]){ a, b, c, d, e, f }, &result))
			return result;
	}
	if (!pp_next_syscall)
		pp_next_syscall = (void *)PP_REAL(syscall);
	return pp_jump_to_next_syscall(number, a, b, c, d, e, f);
}

PP_EXPORT int interposed_prctl(int option, long b, long c, long d, long e) __asm__("prctl");
int interposed_prctl(int option, long b, long c, long d, long e)
{
	return (int)set_option((const long[]){ option, b, c, d, e });
}

PP_EXPORT long interposed_ptrace(int request, long pid, long address, long data) __asm__("ptrace");

long interposed_ptrace(int request, long pid, long address, long data)
{
	before_ptrace(request);
	return PP_REAL(ptrace)(request, pid, address, data);
}
