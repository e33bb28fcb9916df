/* Every way to make a process leads to a profiled one.
 * time: by_fork\b 70 130
 * time: by_bare_fork 70 130
 * time: by_fork_call 70 130
 * time: by_clone 70 130
 * time: by_daemon 70 130
 * time: by_thread 70 130
 * time: main;as_program 400 600
 */
#include "host.h"
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#define WORK(name)                                                                                 \
	FRAME int name(void *none)                                                                 \
	{                                                                                          \
		BURN(100);                                                                         \
		return none != NULL;                                                               \
	}
WORK(by_fork)
WORK(by_bare_fork)
WORK(by_fork_call)
WORK(by_clone) WORK(by_daemon) WORK(by_thread) WORK(as_program) static char stack[1 << 16];
static void finish(pid_t child, int (*work)(void *))
{
	if (child == 0)
		_exit(work(NULL));
	reap(child);
}
static void *fork_here(void *none)
{
	finish(fork(), by_thread);
	return none;
}
int main(int count, char **words)
{
	char *again[] = { words[0], "again", NULL }, byte;
	int ends[2];
	pid_t child;
	if (count > 1)
		return as_program(NULL);
	finish(fork(), by_fork);
	finish(_Fork(), by_bare_fork);
	finish(syscall(SYS_fork), by_fork_call);
	reap(clone(by_clone, stack + sizeof stack, SIGCHLD, NULL));
	pthread_join(start(fork_here), NULL);
	if ((child = vfork()) == 0)
		_exit(execv(words[0], again));
	reap(child);
	REQUIRE(posix_spawn(&child, words[0], NULL, NULL, again, environ) == 0);
	reap(child);
	REQUIRE(system("cd / && exec \"$OLDPWD\"/host again") == 0 &&
		pclose(popen("./host again", "r")) == 0);
	if ((child = fork()) == 0)
		_exit(fexecve(open(words[0], O_RDONLY), again, environ));
	reap(child);
	REQUIRE(pipe(ends) == 0);
	if ((child = fork()) == 0)
		exit(daemon(0, 0) || by_daemon(NULL));
	reap(child);
	close(ends[1]);
	return read(ends[0], &byte, 1);
}
