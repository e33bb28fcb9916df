#include "preload/host/process/seccomp.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>

#include "preload/host/libc/env.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/start/run.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/state/record_queue.h"

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

enum { NEEDS_ONE_THREAD = CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM };

PP_INTERPOSE(unshare);
PP_INTERPOSE(setns);

static void step_back(void)
{
	int error = errno;

	pp_sampler_start();
	pp_filter_check_sampler();
	errno = error;
}

/* The kernel takes a thread off its list just after its id stops answering. */
static bool should_retry(int result, int *tries)
{
	if (result == 0 || errno != EINVAL || ++*tries > 3)
		return false;
	pp_sleep(PP_MS_NS / 5);
	return true;
}

/* No thread can be made after a new pid namespace is set, so that part waits for the sampler. */
PP_EXPORT int unshare(int flags)
{
	int later = flags & (CLONE_NEWPID | CLONE_NEWTIME), result, tries = 0;

	if (!(flags & NEEDS_ONE_THREAD) || !pp_sampler_join(PP_DETACH_SUSPEND, 0))
		return PP_REAL(unshare)(flags);
	do
		result = PP_REAL(unshare)(flags & ~later);
	while (should_retry(result, &tries));
	step_back();
	return result == 0 && later ? PP_REAL(unshare)(later) : result;
}

/* Only some kinds want a lone thread, and the descriptor need not say which kind it is. */
PP_EXPORT int setns(int fd, int kinds)
{
	int error = errno, result = PP_REAL(setns)(fd, kinds), tries = 0;

	if (result == 0 || (errno != EINVAL && errno != EUSERS) ||
	    !pp_sampler_join(PP_DETACH_SUSPEND, 0))
		return result;
	do {
		errno = error;
		result = PP_REAL(setns)(fd, kinds);
	} while (should_retry(result, &tries));
	step_back();
	return result;
}

static uint32_t action_for(const struct sock_fprog *filter, long call)
{
	return pp_seccomp_run(filter, call, (const long[6]){ 0 }) & SECCOMP_RET_ACTION_FULL;
}

static bool lets_through(const struct sock_fprog *filter, const uint16_t *calls, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t action = action_for(filter, calls[i]);

		if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
			return false;
	}
	return true;
}

static bool can_record_under(const struct sock_fprog *filter, bool binds_sampler)
{
	static const uint16_t of_handler[] = { SYS_rt_sigreturn };
	static const uint16_t of_sampler[] = { SYS_rt_sigtimedwait, SYS_pwrite64, SYS_exit };

	return lets_through(filter, of_handler, PP_COUNT_OF(of_handler)) &&
	       (!binds_sampler || lets_through(filter, of_sampler, PP_COUNT_OF(of_sampler)));
}

static bool can_start_under(const struct sock_fprog *filter)
{
	static const uint16_t calls[] = {
		SYS_accept4,	   SYS_bind,	       SYS_chdir,	 SYS_clock_getres,
		SYS_clock_gettime, SYS_clone,	       SYS_close_range,	 SYS_exit,
		SYS_faccessat,	   SYS_fcntl,	       SYS_flock,	 SYS_fstat,
		SYS_ftruncate,	   SYS_futex,	       SYS_getcwd,	 SYS_getdents64,
		SYS_geteuid,	   SYS_getpid,	       SYS_getppid,	 SYS_gettid,
		SYS_listen,	   SYS_lseek,	       SYS_madvise,	 SYS_mkdirat,
		SYS_nanosleep,	   SYS_poll,	       SYS_prctl,	 SYS_pread64,
		SYS_prlimit64,	   SYS_pwrite64,       SYS_readlinkat,	 SYS_rt_sigaction,
		SYS_rt_sigpending, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigtimedwait,
		SYS_sigaltstack,   SYS_socket,	       SYS_tgkill,	 SYS_timer_create,
		SYS_timer_delete,  SYS_timer_settime,  SYS_umask,	 SYS_uname,
		SYS_unlinkat,	   SYS_connect,	       SYS_fchmod,	 SYS_getuid,
		SYS_kill,	   SYS_memfd_create,   SYS_mknodat,	 SYS_stat,
		SYS_unlink,
	};

	for (size_t i = 0; i < PP_COUNT_OF(calls); i++) {
		if (!pp_seccomp_is_harmless(action_for(filter, calls[i])))
			return false;
	}
	return pp_process.settings.engine != PP_ENGINE_PERF ||
	       (pp_seccomp_is_harmless(action_for(filter, SYS_perf_event_open)) &&
		pp_seccomp_is_harmless(action_for(filter, SYS_ioctl)));
}

static bool is_sound(const struct sock_fprog *filter)
{
	return pp_is_readable((uintptr_t)filter) && filter->len > 0 &&
	       filter->len <= BPF_MAXINSNS && pp_is_readable((uintptr_t)filter->filter);
}

static long can_see_threads(const long *arguments __attribute__((unused)))
{
	char start[2];

	return pp_proc_threads_count() > 0 &&
	       pp_proc_thread_read(pp_process.pid, "stat", start, sizeof(start)) > 0;
}

void pp_filter_check_sampler(void)
{
	if (pp_seccomp_kills_threads &&
	    pp_sampler_call((struct pp_job){ can_see_threads, { 0 } }) == 0)
		pp_sampler_stop(
			"the recording ends here, since the program's seccomp filter can kill "
			"its last thread, and without /proc that would go unnoticed");
}

int pp_filter_before_set(bool is_strict, const void *program, unsigned flags)
{
	static struct sock_filter kill_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	const struct sock_fprog everything = { 1, &kill_all },
				*filter = is_strict ? &everything : program;
	bool binds_sampler = flags & SECCOMP_FILTER_FLAG_TSYNC;

	/* Libraries find out what the kernel can do by calls that have no filter. */
	if (!is_sound(filter) || (pp_is_active() && !pp_is_own_process()))
		return -1;
	if (!can_start_under(filter) && pp_env_get("LD_PRELOAD") &&
	    !atomic_exchange(&pp_seccomp_forbids_start, true))
		pp_env_set("PREPROF_RUN", PP_NO_RUN);
	if (!can_record_under(filter, binds_sampler))
		pp_sampler_stop(
			"the recording ends here, since the program's seccomp filter forbids "
			"calls that sampling needs");
	pp_note("the program set a seccomp filter; what that forbids, preprof goes without", 0);
	int number = pp_seccomp_add(filter, binds_sampler);

	/* The sampler could be between checking a call and making it. */
	if (binds_sampler)
		pp_sampler_call((struct pp_job){ 0 });
	if (number < 0)
		pp_sampler_stop(
			"the recording ends here, since the program sets too many seccomp filters");
	pp_filter_check_sampler();
	return number;
}

void pp_filter_set_failed(int number)
{
	if (number >= 0)
		pp_seccomp_cancel(number);
}
