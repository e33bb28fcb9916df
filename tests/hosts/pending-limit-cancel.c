/* The limit on pending signals is 16; 40 threads work, and 20 more are cancelled. Each cancel arrives.
 * user: root
 * note: ulimit -i
 * sampled: worker
 */
#include "host.h"
#include <sys/resource.h>
FRAME void *worker(void *unused)
{
	BURN(20);
	return unused;
}
FRAME void *idler(void *unused)
{
	for (;;)
		pause();
	return unused;
}
int main(void)
{
	pthread_t idlers[20], workers[40];
	/* The limit is counted for each user. */
	REQUIRE(setuid(100000 + getpid()) == 0);
	REQUIRE(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ 16, 16 }) == 0);
	TIMES(20)
		idlers[turn_] = start(idler);
	TIMES(40)
		workers[turn_] = start(worker);
	TIMES(20) {
		REQUIRE((errno = pthread_cancel(idlers[turn_])) == 0);
		pthread_join(idlers[turn_], NULL);
	}
	TIMES(40)
		pthread_join(workers[turn_], NULL);
	return 0;
}
