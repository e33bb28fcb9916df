/* The host turns on alignment checks, and forbids the time stamp counter by a direct system call.
 * cpu: x86_64
 * sampled: main;aligned
 * sampled: main;clockless
 */
#include "host.h"
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <x86intrin.h>
FRAME void aligned(void)
{
	TIMES(300000000)
		__asm__ volatile("");
}
FRAME void clockless(void)
{
	TIMES(300000000)
		__asm__ volatile("");
}
int main(void)
{
	enum { ALIGNMENT_CHECK = 1 << 18 };
	__writeeflags(__readeflags() | ALIGNMENT_CHECK);
	aligned();
	unsigned long flags = __readeflags();
	__writeeflags(flags & ~ALIGNMENT_CHECK);
	REQUIRE(flags & ALIGNMENT_CHECK);
	REQUIRE(unseen_call(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0) == 0);
	clockless();
	return 0;
}
