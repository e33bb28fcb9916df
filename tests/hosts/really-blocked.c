/* Signals are blocked by calls that the profiler does not see, and let in by waits. None is interrupted.
 * build: -Wno-deprecated-declarations
 * time: \[not sampled\] 240 400
 * time: ppoll|pselect|epoll_pwait 0 30
 */
#include "host.h"
#include <sys/epoll.h>
#include <sys/syscall.h>
int main(void)
{
	const struct timespec brief = { 0, 1000000 };
	unsigned long all = -1;
	int events = epoll_create1(0);
	sigset_t none;
	sigemptyset(&none);
	sigblock(-1);
	TIMES(2) {
		BURN(50);
		REQUIRE(ppoll(NULL, 0, &brief, &none) == 0);
		BURN(50);
		REQUIRE(pselect(0, NULL, NULL, NULL, &brief, &none) == 0);
		BURN(50);
		REQUIRE(epoll_pwait(events, &(struct epoll_event){ 0 }, 1, 1, &none) == 0);
		unseen_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, 0, 8);
	}
	return 0;
}
