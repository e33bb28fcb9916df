/* phases FIRST_MS SECOND_MS: spends that much CPU time in each of two functions. */
#include <stdlib.h>
#include <time.h>

/* A whole loop on one line: processors differ in which of its instructions they interrupt. */
#define REPEAT(times, statement)                                                                   \
	for (unsigned i = 0; i < (times); i++)                                                     \
	statement

static volatile unsigned sink;

static inline __attribute__((always_inline)) void spin(long ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		REPEAT(200000, sink += i); // the hot line
}

static __attribute__((noinline)) void first(long ms)
{
	spin(ms);
	sink = 1;
}

static __attribute__((noinline)) void second(long ms)
{
	spin(ms);
	sink = 2;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	first(strtol(argv[1], NULL, 10));
	second(strtol(argv[2], NULL, 10));
	return 0;
}
