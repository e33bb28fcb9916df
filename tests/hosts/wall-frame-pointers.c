/* A waiting thread's callers need rbp, which the kernel does not publish; stale frames lie in between.
 * mode: wall
 * build: -O0 -fno-omit-frame-pointer
 * time: main;outer;wait_here;[^;]*poll 510 720
 * time: earlier.*poll 0 0
 */
#include "host.h"
FRAME void earlier(int depth)
{
	if (depth)
		earlier(depth - 1);
}
FRAME void wait_here(int size)
{
	earlier(8);
	volatile char sized[size];
	sized[0] = 0;
	REQUIRE(poll(NULL, 0, 600) == 0);
}
FRAME void outer(void)
{
	wait_here(300);
}
int main(void)
{
	outer();
	return 0;
}
