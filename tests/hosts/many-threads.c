/* 5,000 threads at once under low limits. The host still gets its descriptors, timers and signals.
 * launch: prlimit --nofile=64 --sigpending=2000
 * emulated: no
 * time: busy 500 900
 * time: busy|not.sampled 740 1400
 */
#include "host.h"
enum { THREADS = 5000, BUSY_EVERY = 2500 };
static pthread_barrier_t barrier;
FRAME void busy(void)
{
	BURN(400);
}
static void *member(void *number)
{
	pthread_barrier_wait(&barrier);
	if ((long)number % BUSY_EVERY == BUSY_EVERY - 1)
		busy();
	pthread_barrier_wait(&barrier);
	return NULL;
}
int main(void)
{
	static pthread_t all[THREADS];
	pthread_attr_t small;
	timer_t timer;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 15);
	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	TIMES(THREADS)
		REQUIRE(pthread_create(&all[turn_], &small, member, (void *)turn_) == 0);
	pthread_barrier_wait(&barrier);
	TIMES(500)
		REQUIRE(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
	TIMES(60)
		REQUIRE(dup(0) > 0);
	pthread_barrier_wait(&barrier);
	TIMES(THREADS)
		pthread_join(all[turn_], NULL);
	return 0;
}
