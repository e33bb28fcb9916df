/* Prints the mean time that it takes to create an empty thread and join it. */
#include <pthread.h>
#include <stdio.h>

#include "clock.h"

enum { THREADS = 20000 };

static void *do_nothing(void *unused)
{
	return unused;
}

int main(void)
{
	long start_ns = clock_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, do_nothing, NULL) != 0)
			return 1;
		pthread_join(thread, NULL);
	}
	fprintf(stderr, "each_ns=%ld\n", (clock_ns(CLOCK_MONOTONIC) - start_ns) / THREADS);
	return 0;
}
