/* One process id runs 60 profiled images and then one with an empty environment; none dies.
 * time: main;between_execs 420 780
 */
#include "host.h"
FRAME void between_execs(void)
{
	BURN(10);
}
int main(int count, char **words)
{
	int left = count > 1 ? atoi(words[1]) : 60;
	char next[16], *arguments[] = { words[0], next, NULL }, *nothing[] = { NULL };
	REQUIRE(execv("/no/such/program", arguments) == -1 && errno == ENOENT);
	between_execs();
	if (left == 0)
		return 0;
	snprintf(next, sizeof next, "%d", left - 1);
	execve(words[0], arguments, left == 1 ? nothing : environ);
	return 1;
}
