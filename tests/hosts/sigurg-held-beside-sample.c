/* A SIGURG that the program holds pending is not lost to a sample that comes at the same moment.
 * sampled: main;afterwards
 */
#include "host.h"
static volatile int calls;
static void on_urgent(int number)
{
	calls += number == SIGURG;
}
FRAME void afterwards(void)
{
	BURN(100);
}
/* A new process has a timer that is due at the next tick, and is slow for its page faults. */
static void hold_one(const sigset_t *urgent)
{
	sigprocmask(SIG_BLOCK, urgent, NULL);
	raise(SIGURG);
	REQUIRE(calls == 0);
	sigprocmask(SIG_UNBLOCK, urgent, NULL);
	REQUIRE(calls == 1);
	_exit(0);
}
int main(void)
{
	sigset_t urgent;
	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	signal(SIGURG, on_urgent);
	TIMES(600) {
		pid_t child = fork();
		if (child == 0)
			hold_one(&urgent);
		reap(child);
	}
	afterwards();
	return 0;
}
