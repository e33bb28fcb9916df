/* Eleven children fit into a limit of 16 processes. (A uid of its own, so that nothing else counts.)
 * user: root
 * sampled: main;afterwards
 */
#include "host.h"
#include <sys/resource.h>
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	int ends[2];
	REQUIRE(setrlimit(RLIMIT_NPROC, &(struct rlimit){ 16, 16 }) == 0 && pipe(ends) == 0);
	REQUIRE(setuid(100000 + getpid()) == 0);
	TIMES(11) {
		pid_t child = fork();
		REQUIRE(child >= 0);
		if (child == 0) {
			close(ends[1]);
			_exit(read(ends[0], ends, 1));
		}
		usleep(10000);
	}
	afterwards();
	return 0;
}
