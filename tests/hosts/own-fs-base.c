/* An emulator or a library OS runs guest code with the guest's FS base.
 * sampled: main;guest
 */
#include "host.h"
#include <asm/prctl.h>
#include <sys/syscall.h>
FRAME void guest(void)
{
	TIMES(500000000)
		__asm__ volatile("");
}
int main(void)
{
	unsigned long own;
	unseen_call(SYS_arch_prctl, ARCH_GET_FS, (long)&own, 0, 0);
	unseen_call(SYS_arch_prctl, ARCH_SET_FS, 0, 0, 0);
	guest();
	unseen_call(SYS_arch_prctl, ARCH_SET_FS, (long)own, 0, 0);
	return 0;
}
