/* The program has a pipe announce its data with SIGURG. Each announcement arrives.
 * sampled: main;afterwards
 */
#include "host.h"
static volatile int arrived;
static void count(int number)
{
	arrived += number == SIGURG;
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	int ends[2];
	char byte;
	REQUIRE(pipe(ends) == 0 && signal(SIGURG, count) != SIG_ERR);
	REQUIRE(fcntl(ends[0], F_SETOWN, getpid()) == 0 && fcntl(ends[0], F_SETSIG, SIGURG) == 0 &&
		fcntl(ends[0], F_SETFL, O_ASYNC) == 0);
	TIMES(5)
		REQUIRE(write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1);
	afterwards();
	REQUIRE(arrived == 5);
	afterwards();
	return 0;
}
