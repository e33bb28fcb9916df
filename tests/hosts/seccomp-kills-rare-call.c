/* A filter that kills for one call outlives an exec. The library makes these only now and then.
 * launch: env PREPROF_ROTATE=100ms
 * sampled: main;work
 */
#include "host.h"
#include "filter.h"
#include <sys/wait.h>
FRAME void work(void)
{
	BURN(200);
}
int main(int count, char **words)
{
	static const int calls[] = { SYS_faccessat2, SYS_ppoll };
	int status;
	if (count == 2)
		return usleep(250000);
	TIMES(2) {
		if (fork() == 0) {
			forbid(&calls[turn_], 1, SECCOMP_RET_KILL_PROCESS, 0);
			execl(words[0], words[0], "confined", NULL);
		}
		REQUIRE(wait(&status) > 0 && status == 0);
	}
	work();
	return 0;
}
