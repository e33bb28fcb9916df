/* Uses its CPU time in a signal handler. */
#include "host.h"

static FRAME void in_handler(void)
{
	BURN(300);
}

static void handle(int number)
{
	in_handler();
	REQUIRE(number == SIGUSR1);
}

static FRAME void send_signal(void)
{
	REQUIRE(kill(getpid(), SIGUSR1) == 0);
}

int main(void)
{
	signal(SIGUSR1, handle);
	send_signal();
	return 0;
}
