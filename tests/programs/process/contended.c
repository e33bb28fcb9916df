/*
 * Threads that compete for one CPU.
 *
 *	contended lock		share a mutex; prints the milliseconds for which it was held
 *	contended spin		two compute, each in a function of its own, and one naps
 *	contended crowd		sleep and compute in turns; prints how long each was blocked
 */
#include "host.h"
#include <sched.h>

enum { CROWD = 300 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double held_ms, began_ms[CROWD], blocked_ms[CROWD];
static pid_t tids[CROWD];

FRAME void critical(void)
{
	TIMES(30000)
		__asm__ volatile("");
}

FRAME void outside(void)
{
	TIMES(6000)
		__asm__ volatile("");
}

FRAME void *locker(void *none)
{
	while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < 200)
		TIMES(1000) {
			outside();
			pthread_mutex_lock(&lock);
			double start_ms = clock_ms(CLOCK_MONOTONIC);

			critical();
			held_ms += clock_ms(CLOCK_MONOTONIC) - start_ms;
			pthread_mutex_unlock(&lock);
		}
	return none;
}

FRAME void *spin_one(void *none)
{
	FOR_CPU_MS(300)
		critical();
	return none;
}

FRAME void *spin_two(void *none)
{
	FOR_CPU_MS(300)
		outside();
	return none;
}

FRAME void *napper(void *none)
{
	TIMES(40)
		usleep(15000);
	return none;
}

static double run_delay_ms(void)
{
	char text[100] = "", *rest;
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);

	REQUIRE(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
	strtod(text, &rest);
	return strtod(rest, NULL) / 1e6;
}

FRAME void *member(void *index)
{
	TIMES(2) {
		usleep(100000);
		BURN(3);
	}
	/* In this order, a wait for a CPU in between can only add to the result. */
	double awake_ms = run_delay_ms() + clock_ms(CLOCK_THREAD_CPUTIME_ID);

	blocked_ms[(long)index] = clock_ms(CLOCK_MONOTONIC) - began_ms[(long)index] - awake_ms;
	tids[(long)index] = gettid();
	return NULL;
}

static void crowd(void)
{
	static pthread_t all[CROWD];

	TIMES(CROWD) {
		began_ms[turn_] = clock_ms(CLOCK_MONOTONIC);
		REQUIRE(pthread_create(&all[turn_], NULL, member, (void *)turn_) == 0);
	}
	TIMES(CROWD)
		pthread_join(all[turn_], NULL);
	TIMES(CROWD)
		printf("%d %f\n", tids[turn_], blocked_ms[turn_]);
}

int main(int argc, char **argv)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	REQUIRE(argc == 2 && sched_setaffinity(0, sizeof one, &one) == 0);
	if (strcmp(argv[1], "lock") == 0) {
		pthread_t all[] = { start(locker), start(locker), start(locker), start(locker) };

		TIMES(4)
			pthread_join(all[turn_], NULL);
		printf("%f\n", held_ms);
	} else if (strcmp(argv[1], "spin") == 0) {
		pthread_t all[] = { start(spin_one), start(spin_two), start(napper) };

		TIMES(3)
			pthread_join(all[turn_], NULL);
	} else {
		crowd();
	}
	return 0;
}
