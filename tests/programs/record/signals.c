/* Prints its process id, then the number and value of each signal that it gets, until SIGUSR2. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	const int numbers[] = { SIGHUP,	 SIGINT,  SIGQUIT,  SIGTERM,
				SIGUSR1, SIGUSR2, SIGWINCH, SIGRTMIN + 1 };
	siginfo_t signal;
	sigset_t awaited;

	sigemptyset(&awaited);
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		sigaddset(&awaited, numbers[i]);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	setlinebuf(stdout);
	printf("%d\n", getpid());
	for (;;) {
		if (sigwaitinfo(&awaited, &signal) < 0)
			continue;
		if (signal.si_signo == SIGUSR2)
			return 0;
		printf("%d %d\n", signal.si_signo,
		       signal.si_code == SI_QUEUE ? signal.si_value.sival_int : 0);
	}
}
