/* Prints the mean CPU time of a free and a malloc of 16 to 264 bytes, with 1,024 blocks live. */
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

enum { LIVE = 1024 };

int main(int argc, char **argv)
{
	static void *volatile blocks[LIVE];
	long pairs = argc > 1 ? atol(argv[1]) : 1, start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	unsigned random = 1;

	for (long i = 0; i < pairs; i++) {
		random = random * 1664525 + 1013904223;
		free(blocks[i % LIVE]);
		blocks[i % LIVE] = malloc(16 + 8 * (random >> 27));
	}
	fprintf(stderr, "each_ns=%.2f\n",
		(double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / (double)pairs);
	return 0;
}
