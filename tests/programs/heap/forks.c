/*
 * Threads allocate and free each other's blocks, while the first thread forks. Each child frees one
 * of the two blocks that it has inherited, and keeps one of its own. It prints each child's pid.
 */
#include <stdatomic.h>

#include "host.h"

enum { THREADS = 3, TURNS = 20000, CHILDREN = 4 };

static void *volatile inherited[2], *volatile kept;
static void *_Atomic shelf[64];

FRAME void *churn(void *none)
{
	TIMES(TURNS)
		free(atomic_exchange(&shelf[turn_ % 64], malloc(100)));
	return none;
}

FRAME void before_fork(void)
{
	TIMES(2)
		inherited[turn_] = malloc(1000);
}

FRAME void in_child(void)
{
	free(inherited[0]);
	kept = malloc(2000);
}

int main(void)
{
	pthread_t threads[THREADS];

	before_fork();
	TIMES(THREADS)
		threads[turn_] = start(churn);
	TIMES(CHILDREN) {
		pid_t child = fork();

		if (child == 0) {
			in_child();
			_exit(0);
		}
		reap(child);
		printf("%d\n", child);
	}
	TIMES(THREADS)
		pthread_join(threads[turn_], NULL);
	TIMES(64)
		free(shelf[turn_]);
	return 0;
}
