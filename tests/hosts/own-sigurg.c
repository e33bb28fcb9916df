/* The host uses the profiler's very signal: it gets its own instances, no more and no fewer.
 * sampled: main;with_handler
 * sampled: main;.*;on_usr1
 * sampled: main;afterwards
 */
#include "host.h"
static volatile int calls, value;
static void on_urgent(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	calls++;
	value = info->si_value.sival_int;
}
FRAME void on_usr1(int number)
{
	(void)number;
	BURN(200);
}
FRAME void with_handler(void)
{
	BURN(200);
}
FRAME void afterwards(void)
{
	BURN(200);
}
int main(void)
{
	struct sigaction action = { .sa_sigaction = on_urgent, .sa_flags = SA_SIGINFO }, seen;
	sigset_t urgent, set;
	int number;
	REQUIRE(sigaction(SIGURG, &action, &seen) == 0 && seen.sa_handler == SIG_DFL);
	with_handler();
	REQUIRE(calls == 0 && sigqueue(getpid(), SIGURG, (union sigval){ 42 }) == 0 && calls == 1 &&
		value == 42);

	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	sigprocmask(SIG_BLOCK, &urgent, NULL);
	REQUIRE(raise(SIGURG) == 0 && calls == 1 && sigpending(&set) == 0 &&
		sigismember(&set, SIGURG));
	REQUIRE(sigwait(&urgent, &number) == 0 && number == SIGURG && calls == 1);
	REQUIRE(sigtimedwait(&urgent, NULL, &(struct timespec){ 0 }) == -1 && errno == EAGAIN);
	REQUIRE(kill(getpid(), SIGURG) == 0 && calls == 1);
	sigemptyset(&set);
	REQUIRE(sigsuspend(&set) == -1 && calls == 2);
	REQUIRE(kill(getpid(), SIGURG) == 0 && calls == 2 &&
		sigprocmask(SIG_UNBLOCK, &urgent, NULL) == 0 && calls == 3);

	action = (struct sigaction){ .sa_handler = on_usr1 };
	sigfillset(&action.sa_mask);
	REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &seen) == 0);
	REQUIRE(sigismember(&seen.sa_mask, SIGURG));
	poll(NULL, 0, 100);
	FOR_CPU_MS(150)
		poll(NULL, 0, 0);
	raise(SIGUSR1);
	afterwards();
	REQUIRE(calls == 3);
	return 0;
}
