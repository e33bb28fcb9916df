/* The host closes what it did not open, reuses the numbers, and finds its files untouched.
 * sampled: main;after_closing
 */
#include "host.h"
#include "old_libc.h"
FRAME void after_closing(void)
{
	BURN(600);
}
int main(void)
{
	close_from(3);
	TIMES(40)
		REQUIRE(memfd_create("mine", 0) == turn_ + 3);
	after_closing();
	TIMES(40)
		REQUIRE(lseek(turn_ + 3, 0, SEEK_END) == 0);
	return 0;
}
