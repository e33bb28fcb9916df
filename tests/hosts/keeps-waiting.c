/* sigsuspend returns only after a handler of the host's has run, even if a sample is delivered first.
 * sampled: main;wait_often
 * sampled: main;afterwards
 */
#include "host.h"
static volatile int calls;
static void on_usr1(int number)
{
	calls += number == SIGUSR1;
}
FRAME void wait_often(void)
{
	sigset_t none;
	sigemptyset(&none);
	FOR_CPU_MS(200) {
		calls = 0;
		kill(getpid(), SIGUSR1);
		REQUIRE(sigsuspend(&none) == -1 && calls == 1);
		kill(getpid(), SIGUSR1);
		REQUIRE(ppoll(NULL, 0, NULL, &none) == -1 && calls == 2);
	}
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	sigset_t usr1;
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);
	signal(SIGUSR1, on_usr1);
	wait_often();
	afterwards();
	return 0;
}
