/* A small program with twelve busy threads locks its memory, within the usual limit of 8 MB.
 * sampled: main;afterwards
 */
#include "host.h"
#include <gnu/libc-version.h>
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
	long least = sysconf(_SC_THREAD_STACK_MIN);
	pthread_attr_t small;
	pthread_t thread;
	REQUIRE(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 << 20, 8 << 20 }) == 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, least > 64 << 10 ? least : 64 << 10);
	TIMES(12)
		REQUIRE(pthread_create(&thread, &small, idle, NULL) == 0);
	while (ready < 12)
		usleep(1000);
	REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
	/* Only what is locked refuses this. */
	REQUIRE(madvise(page_of(&ready), 1, MADV_DONTNEED) == -1);
	/* The libraries of an old glibc have gaps of 2 MB, which count as locked; arm64 has larger stacks. */
	size_t rest = strverscmp(gnu_get_libc_version(), "2.34") < 0 ? 128 << 10
		      : least > 64 << 10			     ? 1 << 20
								     : 3 << 20;
	REQUIRE(mmap(NULL, rest, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	afterwards();
	return 0;
}
