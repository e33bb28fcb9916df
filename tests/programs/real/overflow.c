/* Allocates for a while, on two threads; then, given an argument, writes past a block. */
#include "host.h"

static FRAME void *churn(void *unused)
{
	FOR_CPU_MS(150)
		TIMES(1000) {
			char *volatile block = malloc(turn_ + 1);

			free(block);
		}
	return unused;
}

int main(int count, char **arguments)
{
	pthread_t other = start(churn);

	churn(arguments);
	pthread_join(other, NULL);

	char *volatile block = malloc(8);

	*(volatile char *)(block + 6 + count) = 1;
	free(block);
	puts("done");
	return 0;
}
