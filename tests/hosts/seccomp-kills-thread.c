/* A filter kills the only thread, so the process dies of SIGSYS: with its own /proc, and without.
 * sampled: main;require_sigsys;with_proc
 * sampled: main;require_sigsys;without_proc
 */
#include "host.h"
#include "filter.h"
#include <sched.h>
#include <sys/resource.h>
FRAME void with_proc(void)
{
	BURN(100);
}
FRAME void without_proc(void)
{
	BURN(100);
}
static void require_sigsys(void (*work)(void))
{
	int status;
	pid_t child = fork();
	if (child == 0) {
		work();
		forbid((const int[]){ SYS_sync }, 1, SECCOMP_RET_KILL_THREAD, 0);
		syscall(SYS_sync);
	}
	REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
}
int main(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	require_sigsys(with_proc);
	REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
	require_sigsys(without_proc);
	return 0;
}
