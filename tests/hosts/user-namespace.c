/* unshare(CLONE_NEWUSER) demands a process with one thread.
 * time: main;inside 320 480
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
