/* Uses its CPU time in a signal handler. */
#include "host.h"

static FRAME void in_handler(void)
{
	BURN(300);
}

static void handle(int number)
{
	(void)number;
	in_handler();
}

static FRAME void send_signal(void)
{
	REQUIRE(kill(getpid(), SIGUSR1) == 0);
}

int main(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	send_signal();
	return 0;
}
