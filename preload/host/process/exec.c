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

/* What was done for an exec, so that it can be undone. */
struct exec_preparation {
	bool is_noted; /* an EXEC record was queued */
	bool is_own;   /* by this process and not a vfork child, so the sampler is held */
	bool is_blocked, is_ignored; /* our signal now really is */
};

static long pid_of(struct exec_preparation exec)
{
	return exec.is_own ? pp_process.pid : pp_sys(getpid);
}

static struct exec_preparation prepare(const struct pp_launch *launch)
{
	struct exec_preparation exec = { .is_noted = pp_is_active(),
					 .is_own = pp_is_own_process() };

	if (exec.is_noted)
		pp_launch_note(launch, pid_of(exec), 0);
	if (exec.is_own)
		pp_sampler_call((struct pp_job){ pp_job_prepare_exec, { (long)pp_self } });
	exec.is_blocked = pp_masks_make_real();
	exec.is_ignored = pp_actions_ignore_for_exec();
	return exec;
}

/* Keeps errno. */
static void undo(struct exec_preparation exec)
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
}

long pp_exec(struct pp_launch *launch, pp_exec_call *call, const void *context)
{
	char *const *given = launch->envp;
	char *room[pp_keep_out_size(given)];

	launch->envp = pp_keep_out_environment(given, room, PP_COUNT_OF(room));

	const struct exec_preparation exec = prepare(launch);
	long result = call(launch, context);

	undo(exec);
	launch->envp = given;
	return result;
}

static long call_execve(const struct pp_launch *launch, const void *none __attribute__((unused)))
{
	return (launch->searches_path ? PP_REAL(execvpe)
				      : PP_REAL(execve))(launch->file, launch->argv, launch->envp);
}

PP_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	struct pp_launch launch = { .folder = AT_FDCWD, .file = path, .argv = argv, .envp = envp };
	/*
	 * Shells search their path by trying each folder, so a call that must fail is passed on at
	 * once.
	 */
	long found = pp_is_active() ? pp_sys(faccessat, AT_FDCWD, path, F_OK) : 0;

	if (found == -ENOENT || found == -EFAULT)
		return PP_REAL(execve)(path, argv, envp);
	return (int)pp_exec(&launch, call_execve, NULL);
}

PP_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	struct pp_launch launch = {
		.folder = AT_FDCWD, .file = file, .searches_path = true, .argv = argv, .envp = envp
	};

	return (int)pp_exec(&launch, call_execve, NULL);
}

static long call_execveat(const struct pp_launch *launch, const void *flags)
{
	return PP_REAL(execveat)(launch->folder, launch->file, launch->argv, launch->envp,
				 *(const int *)flags);
}

PP_EXPORT int execveat(int folder, const char *path, char *const argv[], char *const envp[],
		       int flags)
{
	struct pp_launch launch = { .folder = folder, .file = path, .argv = argv, .envp = envp };

	return (int)pp_exec(&launch, call_execveat, &flags);
}

static long call_fexecve(const struct pp_launch *launch, const void *none __attribute__((unused)))
{
	return PP_REAL(fexecve)(launch->folder, launch->argv, launch->envp);
}

PP_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	struct pp_launch launch = { .folder = fd, .file = "", .argv = argv, .envp = envp };

	return (int)pp_exec(&launch, call_fexecve, NULL);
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
