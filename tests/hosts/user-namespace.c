/* unshare(CLONE_NEWUSER) demands a process with one thread.
 * sampled: main;inside
 */
#include "host.h"
FRAME void inside(void)
{
	BURN(400);
}
int main(void)
{
	REQUIRE(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);
	inside();
	return 0;
}
