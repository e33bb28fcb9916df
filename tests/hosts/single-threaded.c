/* A host with one thread keeps libc's lock-free paths for stdio and malloc, and its errno.
 * sampled: main;alone
 */
#include "host.h"
#include <sys/single_threaded.h>
#pragma weak __libc_single_threaded
FRAME void alone(void)
{
	errno = EDOM;
	BURN(400);
	REQUIRE(*(volatile int *)&errno == EDOM);
}
int main(void)
{
	alone();
	/* It came with glibc 2.32. */
	REQUIRE(!&__libc_single_threaded || __libc_single_threaded);
	return 0;
}
