/* A thousand threads wait. Prints "ready" when they do, and ends with its input. */
#include "host.h"

static pthread_barrier_t barrier;

FRAME void *idler(void *none)
{
	pthread_barrier_wait(&barrier);
	pause();
	return none;
}

int main(void)
{
	pthread_barrier_init(&barrier, NULL, 1001);
	TIMES(1000)
		start(idler);
	pthread_barrier_wait(&barrier);
	REQUIRE(write(1, "ready\n", 6) == 6);
	return getchar() != EOF;
}
