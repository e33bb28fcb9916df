/* Samples come again after a handler has held back the program's own SIGURG through several rounds.
 * time: main;afterwards 85 115
 */
#include "host.h"
static volatile int calls;
static void on_urgent(int number)
{
	calls += number == SIGURG;
}
static void on_user(int number)
{
	raise(SIGURG);
	usleep(150000);
	REQUIRE(number == SIGUSR1 && calls == 0);
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	struct sigaction action = { .sa_handler = on_user };
	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	signal(SIGURG, on_urgent);
	raise(SIGUSR1);
	REQUIRE(calls == 1);
	usleep(300000);
	afterwards();
	return 0;
}
