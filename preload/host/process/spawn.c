/*
 * posix_spawn and popen, interposed. The child runs inside libc until it has called exec, so the
 * parent does for it what exec.c would. Context: the program's threads.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>

#include "preload/host/libc/interpose.h"
#include "preload/host/process/fork.h"
#include "preload/host/process/launch.h"
#include "preload/host/sandbox/keep_out.h"
#include "preload/host/sandbox/step_aside.h"
#include "preload/host/signals/masks.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/record_queue.h"

#define SPAWN_VERSION PP_EARLY_LIBC_VERSION("GLIBC_2.15")

PP_INTERPOSE_VERSION(posix_spawn, SPAWN_VERSION);
PP_INTERPOSE_VERSION(posix_spawnp, SPAWN_VERSION);
__asm__(".symver posix_spawn, posix_spawn@@@" SPAWN_VERSION);
__asm__(".symver posix_spawnp, posix_spawnp@@@" SPAWN_VERSION);

PP_INTERPOSE(popen);

static int spawn(__typeof__(&posix_spawn) real, pid_t *pid_ret, const char *path,
		 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
		 char *const *argv, char *const *envp)
{
	uint64_t time_ns = pp_now_ns();
	bool is_blocked = pp_masks_make_real();
	char *room[pp_keep_out_size(envp)];
	pid_t pid = 0;
	char *const *environment = pp_keep_out_environment(envp, room, PP_COUNT_OF(room));

	pp_fork_is_for_exec = true;
	int result = real(&pid, path, actions, attributes, argv, environment);

	if (pp_step_aside_for_task(result)) {
		result = real(&pid, path, actions, attributes, argv, environment);
		pp_step_back();
	}
	pp_fork_is_for_exec = false;
	if (is_blocked)
		pp_masks_resume_emulation();
	if (result != 0)
		return result;
	if (pid_ret)
		*pid_ret = pid;
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_CHILD, .time_ns = time_ns, .child.pid = pid });
	pp_launch_note(&(struct pp_launch){ .folder = AT_FDCWD,
					    .file = path,
					    .searches_path = real == PP_REAL(posix_spawnp),
					    .actions = actions,
					    .argv = argv,
					    .envp = environment },
		       pid, time_ns);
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

PP_EXPORT FILE *popen(const char *command, const char *mode)
{
	pp_fork_is_for_exec = true;
	FILE *stream = PP_REAL(popen)(command, mode);

	pp_fork_is_for_exec = false;
	return stream;
}
