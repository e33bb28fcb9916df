/* Threads that live in different ways, on one CPU. Each prints its name and how long it lived. */
#include "host.h"
#include <sched.h>

static void report(const char *name, double start_ms)
{
	pthread_setname_np(pthread_self(), name);
	printf("%s %f\n", name, clock_ms(CLOCK_MONOTONIC) - start_ms);
}

#define LIFE(name, body)                                                                           \
	FRAME void *name(void *none)                                                               \
	{                                                                                          \
		double start_ms = clock_ms(CLOCK_MONOTONIC);                                       \
		body;                                                                              \
		report(#name, start_ms);                                                           \
		return none;                                                                       \
	}
FRAME void short_wait(void)
{
	usleep(2000);
}
FRAME void long_wait(void)
{
	usleep(6000);
}
LIFE(sleeper, poll(NULL, 0, 700))
LIFE(rival_one, BURN(300))
LIFE(rival_two, BURN(300))
LIFE(
	mixed, TIMES(80) {
		BURN(1);
		short_wait();
		BURN(1);
		long_wait();
	})

int main(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	pthread_t all[] = { start(sleeper), start(rival_one), start(rival_two), start(mixed) };

	TIMES(4)
		pthread_join(all[turn_], NULL);
	return 0;
}
