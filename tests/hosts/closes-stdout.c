/* A reader sees the end of a pipe when the host closes it, not when the host exits.
 * sampled: main;carry_on
 */
#include "host.h"
FRAME void carry_on(void)
{
	BURN(200);
}
int main(int count, char **words)
{
	int ends[2], leave[2];
	if (count > 1) {
		close(1);
		carry_on();
		return read(0, ends, 1);
	}
	REQUIRE(pipe2(ends, O_CLOEXEC) == 0 && pipe2(leave, O_CLOEXEC) == 0);
	pid_t child = fork();
	if (child == 0) {
		dup2(leave[0], 0);
		dup2(ends[1], 1);
		execl(words[0], words[0], "child", NULL);
		_exit(1);
	}
	close(ends[1]);
	REQUIRE(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, 60000) == 1);
	close(leave[1]);
	reap(child);
	return 0;
}
