/* Every way to make a process leads to a profiled one.
 * complete: yes
 * sampled: finish;by_fork
 * sampled: finish;by_bare_fork
 * sampled: finish;by_fork_call
 * sampled: (clone|thread_start);by_clone
 * sampled: main;by_daemon
 * sampled: fork_here;finish;by_thread
 * sampled: main;by_vfork
 * sampled: main;by_spawn
 * sampled: main;by_system
 * sampled: main;by_popen
 * sampled: main;by_fexecve
 */
#include "host.h"
#include "old_libc.h"
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#define WORK(name)                                                                                 \
	FRAME int name(void *none)                                                                 \
	{                                                                                          \
		BURN(100);                                                                         \
		return none != NULL;                                                               \
	}
WORK(by_fork);
WORK(by_bare_fork);
WORK(by_fork_call);
WORK(by_clone);
WORK(by_daemon);
WORK(by_thread);
WORK(by_vfork);
WORK(by_spawn);
WORK(by_system);
WORK(by_popen);
WORK(by_fexecve);
static char stack[1 << 16];
#define AGAIN(way) ((char *[]){ words[0], way, NULL })
static void finish(pid_t child, int (*work)(void *))
{
	if (child == 0)
		_exit(work(NULL));
	reap(child);
}
static pid_t fork_call(void)
{
#ifdef SYS_fork
	return syscall(SYS_fork);
#else
	return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#endif
}
static void *fork_here(void *none)
{
	finish(fork(), by_thread);
	return none;
}
int main(int count, char **words)
{
	char byte;
	int ends[2];
	pid_t child;
	if (count > 1) {
		int (*const programs[])(void *) = { by_vfork, by_spawn, by_system, by_popen,
						    by_fexecve };
		return programs[atoi(words[1])](NULL);
	}
	finish(fork(), by_fork);
	finish(_Fork(), by_bare_fork);
	finish(fork_call(), by_fork_call);
	reap(clone(by_clone, stack + sizeof stack, SIGCHLD, NULL));
	pthread_join(start(fork_here), NULL);
	if ((child = vfork()) == 0)
		_exit(execv(words[0], AGAIN("0")));
	reap(child);
	REQUIRE(posix_spawn(&child, words[0], NULL, NULL, AGAIN("1"), environ) == 0);
	reap(child);
	REQUIRE(system("cd / && exec \"$OLDPWD\"/host 2") == 0 &&
		pclose(popen("./host 3", "r")) == 0);
	if ((child = fork()) == 0)
		_exit(fexecve(open(words[0], O_RDONLY), AGAIN("4"), environ));
	reap(child);
	REQUIRE(pipe(ends) == 0);
	if ((child = fork()) == 0)
		exit(daemon(0, 0) || by_daemon(NULL));
	reap(child);
	close(ends[1]);
	return read(ends[0], &byte, 1);
}
