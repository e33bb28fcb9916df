#include "preload/host/process/exec.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "preload/blocking/mailbox.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/sandbox/keep_out.h"
#include "preload/host/signals/actions.h"
#include "preload/host/signals/masks.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/thread.h"

#if !__GLIBC_PREREQ(2, 34)
int execveat(int folder, const char *path, char *const argv[], char *const envp[], int flags);
#endif

PP_INTERPOSE(execve);
PP_INTERPOSE(execvpe);
PP_INTERPOSE(execveat);
PP_INTERPOSE(fexecve);
PP_INTERPOSE(execv);
PP_INTERPOSE(execvp);

static long pid_of(struct pp_exec exec)
{
	return exec.is_own ? pp_process.pid : pp_sys(getpid);
}

struct pp_exec pp_exec_begin(const struct pp_launch *launch)
{
	struct pp_exec exec = { .is_noted = pp_is_active(), .is_own = pp_is_own_process() };

	if (exec.is_noted)
		pp_launch_note(launch, pid_of(exec), 0);
	if (exec.is_own)
		pp_sampler_call((struct pp_job){ pp_job_prepare_exec, { (long)pp_self } });
	exec.is_blocked = pp_masks_make_real();
	exec.is_ignored = pp_actions_ignore_for_exec();
	return exec;
}

int pp_exec_failed(struct pp_exec exec)
{
	if (exec.is_ignored)
		pp_actions_exec_failed();
	if (exec.is_blocked)
		pp_masks_resume_emulation();
	if (exec.is_noted)
		pp_queue_put(&(struct pp_record){ .type = PP_RECORD_EXEC_FAILED,
						  .child.pid = pid_of(exec) });
	if (exec.is_own)
		pp_sampler_call((struct pp_job){ .run = pp_job_exec_failed });
	return -1;
}

PP_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	char *room[pp_keep_out_size(envp)];
	/*
	 * Shells search their path by trying each folder, so a call that must fail is passed on at
	 * once.
	 */
	long found = pp_is_active() ? pp_sys(faccessat, AT_FDCWD, path, F_OK) : 0;

	if (found == -ENOENT || found == -EFAULT)
		return PP_REAL(execve)(path, argv, envp);

	envp = pp_keep_out_environment(envp, room, PP_COUNT_OF(room));
	struct pp_exec exec = pp_exec_begin(&(struct pp_launch){
		.folder = AT_FDCWD, .file = path, .argv = argv, .envp = envp });

	PP_REAL(execve)(path, argv, envp);
	return pp_exec_failed(exec);
}

PP_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	char *room[pp_keep_out_size(envp)];

	envp = pp_keep_out_environment(envp, room, PP_COUNT_OF(room));
	struct pp_exec exec = pp_exec_begin(&(struct pp_launch){ .folder = AT_FDCWD,
								 .file = file,
								 .searches_path = true,
								 .argv = argv,
								 .envp = envp });

	PP_REAL(execvpe)(file, argv, envp);
	return pp_exec_failed(exec);
}

PP_EXPORT int execveat(int folder, const char *path, char *const argv[], char *const envp[],
		       int flags)
{
	char *room[pp_keep_out_size(envp)];

	envp = pp_keep_out_environment(envp, room, PP_COUNT_OF(room));
	struct pp_exec exec = pp_exec_begin(
		&(struct pp_launch){ .folder = folder, .file = path, .argv = argv, .envp = envp });

	PP_REAL(execveat)(folder, path, argv, envp, flags);
	return pp_exec_failed(exec);
}

PP_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	char *room[pp_keep_out_size(envp)];

	envp = pp_keep_out_environment(envp, room, PP_COUNT_OF(room));
	struct pp_exec exec = pp_exec_begin(
		&(struct pp_launch){ .folder = fd, .file = "", .argv = argv, .envp = envp });

	PP_REAL(fexecve)(fd, argv, envp);
	return pp_exec_failed(exec);
}

PP_EXPORT int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

PP_EXPORT int execvp(const char *file, char *const argv[])
{
	return execvpe(file, argv, environ);
}

static int exec_list(__typeof__(&execve) exec, const char *path, const char *first, va_list rest,
		     bool has_envp)
{
	size_t count = 1;
	va_list counted;

	va_copy(counted, rest);
	for (const char *word = first; word; count++)
		word = va_arg(counted, const char *);
	va_end(counted);
	char *argv[count];

	argv[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(path, argv, has_envp ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_envp)                                                     \
	PP_EXPORT int name(const char *path, const char *first, ...)                               \
	{                                                                                          \
		va_list rest;                                                                      \
                                                                                                   \
		va_start(rest, first);                                                             \
		int result = exec_list(exec, path, first, rest, has_envp);                         \
                                                                                                   \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)
