/* The end of this process, and of its children. */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/process/family.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/state/record_queue.h"

PP_INTERPOSE(_exit);
PP_INTERPOSE(quick_exit);
PP_INTERPOSE(wait4);
PP_INTERPOSE(waitid);

static int quick_code;

static void finish(int code, void *context __attribute__((unused)))
{
	pp_sampler_exit((code & 0xff) << 8);
}

static void finish_quickly(void)
{
	finish(quick_code, NULL);
}

/* Registered before the loader's own, so these run after every destructor. */
void pp_exit_start(void)
{
	on_exit(finish, NULL);
	__cxa_at_quick_exit(finish_quickly, NULL);
}

PP_EXPORT void _exit(int code)
{
	finish(code, NULL);
	PP_REAL(_exit)(code);
	__builtin_unreachable();
}

PP_ALIAS(_Exit, _exit);

PP_EXPORT void quick_exit(int code)
{
	quick_code = code;
	PP_REAL(quick_exit)(code);
	__builtin_unreachable();
}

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

PP_EXPORT pid_t wait4(pid_t which, int *status_ret, int options, struct rusage *usage_ret)
{
	int own_status, *status = status_ret ? status_ret : &own_status;
	struct rusage own_usage, *usage = usage_ret ? usage_ret : &own_usage;
	pid_t pid = PP_REAL(wait4)(which, status, options, usage);

	if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
		note_child_exit(pid, *status, in_ns(usage->ru_utime) + in_ns(usage->ru_stime));
	return pid;
}

PP_EXPORT pid_t wait3(int *status_ret, int options, struct rusage *usage_ret)
{
	return wait4(-1, status_ret, options, usage_ret);
}

PP_EXPORT pid_t waitpid(pid_t which, int *status_ret, int options)
{
	return wait4(which, status_ret, options, NULL);
}

PP_EXPORT pid_t wait(int *status_ret)
{
	return wait4(-1, status_ret, 0, NULL);
}

PP_EXPORT int waitid(idtype_t kind, id_t which, siginfo_t *info_ret, int options)
{
	int result = PP_REAL(waitid)(kind, which, info_ret, options);

	if (result != 0 || !info_ret || info_ret->si_pid <= 0 || (options & WNOWAIT))
		return result;
	if (info_ret->si_code == CLD_EXITED)
		note_child_exit(info_ret->si_pid, info_ret->si_status << 8, 0);
	else if (info_ret->si_code == CLD_KILLED || info_ret->si_code == CLD_DUMPED)
		note_child_exit(info_ret->si_pid, info_ret->si_status, 0);
	return 0;
}
