/* A handler's sa_mask holds back the program's own SIGURG.
 * sampled: main;afterwards
 */
#include "host.h"
static volatile int is_inside, came_inside, calls;
static void on_urgent(int number)
{
	came_inside = is_inside;
	calls += number == SIGURG;
}
static void on_user(int number)
{
	is_inside = number;
	raise(SIGURG);
	is_inside = 0;
}
FRAME void afterwards(void)
{
	BURN(100);
}
/* The sampler gives the thread its timer back, which can take long on a slow machine. */
static void await_timer(void)
{
	char byte;
	for (int fd = open("/proc/self/timers", O_RDONLY); pread(fd, &byte, 1, 0) == 0;)
		usleep(10000);
}
int main(void)
{
	struct sigaction action = { .sa_handler = on_user };
	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	signal(SIGURG, on_urgent);
	raise(SIGUSR1);
	REQUIRE(!came_inside && calls == 1);
	await_timer();
	afterwards();
	return 0;
}
