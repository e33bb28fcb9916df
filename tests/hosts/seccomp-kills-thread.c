/* A filter kills the only thread, so the process dies of SIGSYS: with its own /proc, and without.
 * time: in_child 160 280
 */
#include "host.h"
#include "filter.h"
#include <sched.h>
#include <sys/resource.h>
FRAME void in_child(void)
{
	BURN(100);
	forbid((const int[]){ SYS_sync }, 1, SECCOMP_RET_KILL_THREAD, 0);
	syscall(SYS_sync);
}
static void require_sigsys(void)
{
	int status;
	pid_t child = fork();
	if (child == 0)
		in_child();
	REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
}
int main(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	require_sigsys();
	REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
	require_sigsys();
	return 0;
}
