/* New processes. A child that has its own memory gets its own sampler and file. */
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/process/family.h"
#include "preload/host/process/seccomp.h"
#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"
#include "preload/host/threads/lifetime.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/main/round.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"

PP_INTERPOSE(fork);
PP_INTERPOSE(_Fork);
PP_INTERPOSE(clone);
PP_INTERPOSE(daemon);
PP_INTERPOSE_VERSION(posix_spawn, "GLIBC_2.15");
PP_INTERPOSE_VERSION(posix_spawnp, "GLIBC_2.15");

static __thread bool is_in_daemon;

static void start_in_child(void)
{
	pp_signals_after_fork();
	pp_unload_after_fork();
	if (!pp_process.is_recorded)
		return;
	uint64_t mask = pp_block_signals();

	pp_process_after_fork();
	pp_sampler_after_fork();
	pp_engine_after_fork();
	pp_queue_after_fork();
	pp_modules_after_fork();
	pp_sinks_after_fork();
	pp_file_after_fork();
	pp_scan_after_fork();
	pp_round_after_fork();
	pp_process_set_active(true);
	pp_set_signal_mask(mask);
	pp_lifetime_after_fork();
	pp_sampler_start();
	pp_filter_check_sampler();
}

/* daemon() ends the parent with a call that cannot be interposed. */
static void go_on_in_parent(void)
{
	if (is_in_daemon)
		pp_sampler_exit(0);
}

void pp_fork_start(void)
{
	__register_atfork(NULL, go_on_in_parent, start_in_child, NULL);
}

void pp_fork_note_child(long pid)
{
	if (pid > 0)
		pp_queue_put(&(struct pp_record){ .type = PP_RECORD_CHILD, .child.pid = pid });
}

static bool can_follow(unsigned long flags)
{
	return !(flags & (CLONE_VM | CLONE_SETTLS));
}

void pp_fork_follow(long result, unsigned long flags)
{
	int error = errno;

	if (result == 0 && can_follow(flags))
		start_in_child();
	else if (!(flags & CLONE_THREAD))
		pp_fork_note_child(result);
	errno = error;
}

PP_EXPORT pid_t fork(void)
{
	pid_t pid = PP_REAL(fork)();

	pp_fork_note_child(pid);
	return pid;
}

PP_EXPORT pid_t _Fork(void)
{
	pid_t pid = PP_REAL(_Fork)();

	pp_fork_follow(pid, 0);
	return pid;
}

PP_EXPORT int daemon(int keeps_folder, int keeps_streams)
{
	is_in_daemon = true;
	int result = PP_REAL(daemon)(keeps_folder, keeps_streams);

	is_in_daemon = false;
	return result;
}

struct clone_start {
	int (*routine)(void *);
	void *argument;
};

/* libc ends the child with a bare exit call, which would leave the sampler behind. */
static int run_cloned(void *context)
{
	const struct clone_start start = *(const struct clone_start *)context;

	start_in_child();
	int code = start.routine(start.argument);

	pp_lifetime_exit_directly(code);
	return code;
}

PP_EXPORT int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
	struct clone_start start = { routine, argument };
	bool is_followed = routine && can_follow(flags);
	va_list rest;

	va_start(rest, argument);
	pid_t *parent_tid = va_arg(rest, pid_t *);
	void *tls = va_arg(rest, void *);
	pid_t *child_tid = va_arg(rest, pid_t *);

	va_end(rest);
	int pid = PP_REAL(clone)(is_followed ? run_cloned : routine, stack, flags,
				 is_followed ? &start : argument, parent_tid, tls, child_tid);

	pp_fork_follow(pid, flags);
	return pid;
}

static int spawn(__typeof__(&posix_spawn) next, pid_t *pid_ret, const char *path,
		 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
		 char *const *argv, char *const *envp)
{
	uint64_t time_ns = pp_now_ns();
	bool is_blocked = pp_masks_make_real();
	char *room[pp_exec_environment_size(envp)];
	pid_t pid = 0;
	int result = next(&pid, path, actions, attributes, argv,
			  pp_exec_environment(envp, room, PP_COUNT_OF(room)));

	if (is_blocked)
		pp_masks_resume_emulation();
	if (result != 0)
		return result;
	if (pid_ret)
		*pid_ret = pid;
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_CHILD, .time_ns = time_ns, .child.pid = pid });
	pp_queue_put_words(
		&(struct pp_record){
			.type = PP_RECORD_EXEC,
			.time_ns = time_ns,
			.child = { .pid = pid, .path = pp_text_bytes(path) },
		},
		argv);
	return 0;
}

PP_EXPORT int posix_spawn(pid_t *pid_ret, const char *path,
			  const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const argv[],
			  char *const envp[])
{
	return spawn(PP_REAL(posix_spawn), pid_ret, path, actions, attributes, argv, envp);
}

PP_EXPORT int posix_spawnp(pid_t *pid_ret, const char *file,
			   const posix_spawn_file_actions_t *actions,
			   const posix_spawnattr_t *attributes, char *const argv[],
			   char *const envp[])
{
	return spawn(PP_REAL(posix_spawnp), pid_ret, file, actions, attributes, argv, envp);
}
