/* A filter that kills for ioctl outlives an exec, under the engine that would make that call.
 * sampled: main;work
 */
#include "host.h"
#include "filter.h"
FRAME void work(void)
{
	BURN(200);
}
int main(int count, char **words)
{
	static const int calls[] = { SYS_ioctl };
	if (count == 1) {
		setenv("PREPROF_ENGINE", "perf", 1);
		execl(words[0], words[0], "confine", NULL);
	} else if (count == 2) {
		forbid(calls, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_FILTER_FLAG_TSYNC);
		work();
		execl(words[0], words[0], "stay", "confined", NULL);
	}
	REQUIRE(count == 3);
	BURN(200);
	return 0;
}
