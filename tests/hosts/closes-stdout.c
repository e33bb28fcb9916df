/* A reader sees the end of a pipe when the host closes it, not when the host exits.
 * sampled: main;carry_on
 */
#include "host.h"
FRAME void carry_on(void)
{
	BURN(600);
}
int main(int count, char **words)
{
	int ends[2];
	if (count > 1) {
		close(1);
		carry_on();
		return 0;
	}
	REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
	pid_t child = fork();
	if (child == 0) {
		dup2(ends[1], 1);
		execl(words[0], words[0], "child", NULL);
		_exit(1);
	}
	close(ends[1]);
	REQUIRE(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, 450) == 1);
	reap(child);
	return 0;
}
