/* Threads that live in different ways, on one CPU. Each prints its name and how long it lived. */
#include "host.h"
#include <sched.h>

static void report(const char *name, double start_ms)
{
	pthread_setname_np(pthread_self(), name);
	printf("%s %f\n", name, clock_ms(CLOCK_MONOTONIC) - start_ms);
}

FRAME void short_wait(void)
{
	usleep(2000);
}
FRAME void long_wait(void)
{
	usleep(6000);
}

FRAME void *sleeper(void *none)
{
	double start_ms = clock_ms(CLOCK_MONOTONIC);

	poll(NULL, 0, 700);
	report("sleeper", start_ms);
	return none;
}

FRAME void *mixed(void *none)
{
	double start_ms = clock_ms(CLOCK_MONOTONIC);

	TIMES(80) {
		BURN(1);
		short_wait();
		BURN(1);
		long_wait();
	}
	report("mixed", start_ms);
	return none;
}

FRAME void *rival(void *none)
{
	static _Atomic int count;
	double start_ms = clock_ms(CLOCK_MONOTONIC);

	BURN(300);
	report(count++ ? "rival_two" : "rival_one", start_ms);
	return none;
}

int main(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	pthread_t all[] = { start(sleeper), start(rival), start(rival), start(mixed) };

	TIMES(4)
		pthread_join(all[turn_], NULL);
	return 0;
}
