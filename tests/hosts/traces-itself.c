/* The usual test for a debugger, PTRACE_TRACEME. The parent expects no stop but that for the exec.
 * sampled: main;afterwards
 * note: asked its parent to trace it
 */
#include "host.h"
#include <sys/ptrace.h>
#include <sys/syscall.h>
FRAME void afterwards(void)
{
	BURN(100);
}
static void execute(int way, char *path)
{
	char *words[] = { path, "again", NULL };
	if (way == 0)
		execl(path, path, "again", NULL);
	if (way == 1)
		execvp(path, words);
	if (way == 2)
		fexecve(open(path, O_RDONLY), words, environ);
	if (way == 3)
		syscall(SYS_execve, path, words, environ);
	if (way == 4)
		syscall(SYS_execveat, AT_FDCWD, path, words, environ, 0);
	_exit(1);
}
static void trace(int way, char *path)
{
	pid_t child = fork();
	if (child == 0) {
		REQUIRE(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
		BURN(way == 0 ? 100 : 0);
		execute(way, path);
	}
	int status;
	REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP &&
		ptrace(PTRACE_CONT, child, 0, 0) == 0);
	REQUIRE(waitpid(child, &status, 0) == child);
	if (WIFSTOPPED(status))
		kill(child, SIGKILL);
	REQUIRE(status == 0);
}
int main(int argc, char **argv)
{
	if (argc > 1) {
		BURN(30);
		return 0;
	}
	TIMES(5)
		trace(turn_, argv[0]);
	afterwards();
	return 0;
}
