/* With no pending signal allowed there is no timer. The time is still there, with or without a stack.
 * launch: prlimit --sigpending=0
 * time: main;work|not.sampled 320 480
 */
#include "host.h"
FRAME void work(void)
{
	BURN(400);
}
int main(void)
{
	work();
	return 0;
}
