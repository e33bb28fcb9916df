/* Signals are blocked through syscall() and without it; then a wait through syscall() lets them in.
 * sampled: main;afterwards
 */
#include "host.h"
#include <sys/syscall.h>
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	unsigned long all = -1, none = 0;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, 8);
	BURN(50);
	unseen_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, 0, 8);
	BURN(50);
	REQUIRE(syscall(SYS_ppoll, NULL, 0, &(struct timespec){ 0, 50000000 }, &none, 8) == 0);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, 8);
	afterwards();
	return 0;
}
