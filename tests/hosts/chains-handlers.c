/* A handler that is set by a direct call passes signals on to the one that it found, and is itself replaced.
 * sampled: main;afterwards
 */
#include "host.h"
#include <sys/syscall.h>
struct action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags, restorer, mask;
};
static struct action found;
static struct sigaction replaced;
static volatile char order[4];
static volatile int count;
static void first(int number)
{
	order[count++] = number == SIGUSR1 ? 'f' : '?';
}
static void middle(int number, siginfo_t *info, void *context)
{
	order[count++] = 'm';
	found.handler(number, info, context);
}
static void last(int number, siginfo_t *info, void *context)
{
	order[count++] = 'l';
	replaced.sa_sigaction(number, info, context);
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	signal(SIGUSR1, first);
	unseen_call(SYS_rt_sigaction, SIGUSR1, 0, (long)&found, 8);
	struct action own = { middle, found.flags, found.restorer, 0 };
	unseen_call(SYS_rt_sigaction, SIGUSR1, (long)&own, 0, 8);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_sigaction = last, .sa_flags = SA_SIGINFO },
		  &replaced);
	raise(SIGUSR1);
	REQUIRE(order[0] == 'l' && order[1] == 'm' && order[2] == 'f' && count == 3);
	/* More different actions than there are stand-ins. */
	TIMES(1000) {
		count = 0;
		sigaction(
			SIGUSR1,
			&(struct sigaction){ .sa_handler = first, .sa_mask = { { turn_ << 40 } } },
			NULL);
		REQUIRE(raise(SIGUSR1) == 0 && count == 1 &&
			sigaction(SIGUSR1, NULL, &replaced) == 0);
		REQUIRE(replaced.sa_handler == first &&
			(long)replaced.sa_mask.__val[0] == turn_ << 40);
	}
	afterwards();
	return 0;
}
