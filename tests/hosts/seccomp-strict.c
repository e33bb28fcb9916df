/* Strict mode leaves four calls and no clock. What came before it is kept.
 * status: 5
 * time: main;before 160 240
 */
#include "host.h"
#include "filter.h"
FRAME void before(void)
{
	BURN(200);
}
int main(void)
{
	before();
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	TIMES(200000000)
		__asm__ volatile("");
	return syscall(SYS_exit, 5);
}
