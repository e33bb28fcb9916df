/* Two threads that compute and wait, and a child. tests/recordings holds a run of it. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static volatile long sink;

static inline __attribute__((always_inline)) void mix(void)
{
	for (long i = 0; i < 200000; i++)
		sink += i * i;
}

static __attribute__((noinline)) void crunch(void)
{
	struct timespec used = { 0 };

	while (used.tv_sec == 0 && used.tv_nsec < 100000000) {
		mix();
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static __attribute__((noinline)) void idle(void)
{
	poll(NULL, 0, 300);
}

static void *work(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	idle();
	crunch();
	return unused;
}

int main(void)
{
	pthread_t worker;

	pthread_create(&worker, NULL, work, NULL);
	crunch();
	pthread_join(worker, NULL);
	return system("env -i /bin/sh -c 'exit 3'; exit 4") == 0;
}
