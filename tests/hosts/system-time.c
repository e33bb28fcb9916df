/* Time in the kernel is charged to the stack that asked for it.
 * time: main;in_kernel 450 750
 * time: main;in_user 450 750
 */
#include "host.h"
static char block[1 << 20];
FRAME void in_kernel(int zero)
{
	FOR_CPU_MS(7)
		REQUIRE(read(zero, block, sizeof block) > 0);
}
FRAME void in_user(void)
{
	BURN(7);
}
int main(void)
{
	int zero = open("/dev/zero", O_RDONLY);
	TIMES(86) {
		in_kernel(zero);
		in_user();
	}
	return 0;
}
