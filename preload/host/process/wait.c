/* The wait calls, interposed, to record how each child ended. Context: the program's threads. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/state/record_queue.h"

PP_INTERPOSE(wait4);
PP_INTERPOSE(waitid);

static uint64_t in_ns(struct timeval time)
{
	return time.tv_sec * PP_SECOND_NS + time.tv_usec * UINT64_C(1000);
}

static void note_child_exit(pid_t pid, int status, uint64_t cpu_ns)
{
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_CHILD_EXIT,
		.child = { .pid = pid, .status = status, .cpu_ns = cpu_ns },
	});
}

static pid_t wait_and_note(__typeof__(&wait4) real, pid_t which, int *status_ret, int options,
			   struct rusage *usage_ret)
{
	int own_status, *status = status_ret ? status_ret : &own_status;
	struct rusage own_usage, *usage = usage_ret ? usage_ret : &own_usage;
	pid_t pid = real(which, status, options, usage);

	if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
		note_child_exit(pid, *status, in_ns(usage->ru_utime) + in_ns(usage->ru_stime));
	return pid;
}

PP_EXPORT pid_t wait4(pid_t which, int *status_ret, int options, struct rusage *usage_ret)
{
	return wait_and_note(PP_REAL(wait4), which, status_ret, options, usage_ret);
}

PP_EXPORT pid_t wait3(int *status_ret, int options, struct rusage *usage_ret)
{
	return wait4(-1, status_ret, options, usage_ret);
}

/* Before glibc 2.31 wait4 is no cancellation point. This is how its waitpid makes itself one. */
static pid_t wait4_cancellably(pid_t which, int *status_ret, int options, struct rusage *usage_ret)
{
	__typeof__(&wait4) real = PP_REAL(wait4);
	int type = PTHREAD_CANCEL_DEFERRED;

	// NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous)
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);

	pid_t pid = real(which, status_ret, options, usage_ret);

	pthread_setcanceltype(type, NULL);
	return pid;
}

PP_EXPORT pid_t waitpid(pid_t which, int *status_ret, int options)
{
	return wait_and_note(pp_glibc_is_before("2.31") ? wait4_cancellably : PP_REAL(wait4), which,
			     status_ret, options, NULL);
}

PP_EXPORT pid_t wait(int *status_ret)
{
	return waitpid(-1, status_ret, 0);
}

PP_EXPORT int waitid(idtype_t kind, id_t which, siginfo_t *info_ret, int options)
{
	int result = PP_REAL(waitid)(kind, which, info_ret, options);

	if (result != 0 || !info_ret || info_ret->si_pid <= 0 || (options & WNOWAIT))
		return result;
	if (info_ret->si_code == CLD_EXITED)
		note_child_exit(info_ret->si_pid, pp_exit_status(info_ret->si_status), 0);
	else if (info_ret->si_code == CLD_KILLED || info_ret->si_code == CLD_DUMPED)
		note_child_exit(info_ret->si_pid, info_ret->si_status, 0);
	return 0;
}
