/* The usual test for a debugger, PTRACE_TRACEME. The parent expects no stop but that for the exec.
 * sampled: main;afterwards
 * note: asked its parent to trace it
 */
#include "host.h"
#include <sys/ptrace.h>
FRAME void afterwards(void)
{
	BURN(100);
}
int main(int argc, char **argv)
{
	if (argc > 1) {
		BURN(100);
		return 0;
	}
	pid_t child = fork();
	if (child == 0) {
		REQUIRE(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
		BURN(100);
		execl(argv[0], argv[0], "again", NULL);
	}
	int status;
	REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP &&
		ptrace(PTRACE_CONT, child, 0, 0) == 0);
	REQUIRE(waitpid(child, &status, 0) == child);
	if (WIFSTOPPED(status))
		kill(child, SIGKILL);
	REQUIRE(!WIFSTOPPED(status));
	afterwards();
	return 0;
}
