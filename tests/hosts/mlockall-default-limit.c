/* A small program with twelve busy threads locks its memory, within the usual limit of 8 MB.
 * sampled: main;afterwards
 */
#include "host.h"
#include <sys/resource.h>
static _Atomic int ready;
FRAME void *idle(void *none)
{
	BURN(20);
	ready++;
	pause();
	return none;
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	pthread_attr_t small;
	pthread_t thread;
	REQUIRE(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 << 20, 8 << 20 }) == 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small,
				  PTHREAD_STACK_MIN > 64 << 10 ? PTHREAD_STACK_MIN : 64 << 10);
	TIMES(12)
		REQUIRE(pthread_create(&thread, &small, idle, NULL) == 0);
	while (ready < 12)
		usleep(1000);
	REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
	/* Only what is locked refuses this. */
	REQUIRE(madvise(page_of(&ready), 1, MADV_DONTNEED) == -1);
	REQUIRE(mmap(NULL, 3 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	afterwards();
	return 0;
}
