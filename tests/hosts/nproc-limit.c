/* Eleven children fit into a limit of 16 processes, the last with 4 KB of stack.
 * (A uid of its own, so that nothing else counts.)
 * build: -Wl,-z,now
 * user: root
 * sampled: main;afterwards
 */
#include "host.h"
#include <sched.h>
#include <sys/resource.h>
FRAME void afterwards(void)
{
	BURN(100);
}
static int in_last_child(void *none)
{
	return none != NULL;
}
int main(void)
{
	int ends[2];
	REQUIRE(setrlimit(RLIMIT_NPROC, &(struct rlimit){ 16, 16 }) == 0 && pipe(ends) == 0);
	REQUIRE(setuid(100000 + getpid()) == 0);
	TIMES(10) {
		pid_t child = fork();
		REQUIRE(child >= 0);
		if (child == 0) {
			close(ends[1]);
			_exit(read(ends[0], ends, 1));
		}
		usleep(10000);
	}
	reap(clone(in_last_child, guarded_stack(4096).ss_sp + 4096, SIGCHLD, NULL));
	afterwards();
	return 0;
}
