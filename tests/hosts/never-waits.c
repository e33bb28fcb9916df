/* A handler without SA_RESTART runs at every tick, and calls that do not wait never fail for it.
 * sampled: main;call_often
 */
#include "host.h"
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/time.h>
static void on_tick(int number)
{
	(void)number;
}
FRAME void call_often(long fd)
{
	static int word;
	FOR_CPU_MS(400)
		TIMES(100) {
			REQUIRE(unseen_call(SYS_write, fd, (long)&word, 1, 0) == 1);
			REQUIRE(unseen_call(SYS_futex, (long)&word, FUTEX_WAKE, 1, 0) == 0);
		}
}
int main(void)
{
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	call_often(open("/dev/null", O_WRONLY));
	return 0;
}
