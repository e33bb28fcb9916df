/* unshare(CLONE_NEWUSER) through a handle on libc, as Python's ctypes.CDLL("libc.so.6") calls it.
 * sampled: main;inside
 */
#include "host.h"
#include <sched.h>
FRAME void inside(void)
{
	BURN(200);
}
int main(void)
{
	int (*libc_unshare)(int) = dlsym(dlopen("libc.so.6", RTLD_NOW), "unshare");
	REQUIRE(libc_unshare(CLONE_NEWUSER) == 0);
	inside();
	return 0;
}
