/* The host needs the very last process that its limit allows, and gets the sampler's.
 * user: root
 * sampled: main;before
 * note: limit on processes
 */
#include "host.h"
#include <sys/resource.h>
#include <sys/stat.h>
FRAME void before(void)
{
	BURN(100);
}
static void *idle(void *none)
{
	pause();
	return none;
}
int main(void)
{
	REQUIRE(chmod(".", 0755) == 0 && setuid(100000 + getpid()) == 0);
	REQUIRE(setrlimit(RLIMIT_NPROC, &(struct rlimit){ 3, 3 }) == 0);
	before();
	TIMES(2)
		start(idle);
	REQUIRE(fork() == -1 && errno == EAGAIN);
	return 0;
}
