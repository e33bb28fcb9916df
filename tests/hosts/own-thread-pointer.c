/* An emulator or a library OS runs guest code with the guest's thread pointer.
 * sampled: main;guest
 */
#include "host.h"
#ifdef __aarch64__
INLINE void set_thread_pointer(void *pointer)
{
	__asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
}
#else
#include <asm/prctl.h>
#include <sys/syscall.h>
INLINE void set_thread_pointer(void *pointer)
{
	unseen_call(SYS_arch_prctl, ARCH_SET_FS, (long)pointer, 0, 0);
}
#endif
FRAME void guest(void)
{
	TIMES(500000000)
		__asm__ volatile("");
}
int main(void)
{
	void *volatile own = __builtin_thread_pointer();
	set_thread_pointer(NULL);
	guest();
	set_thread_pointer(own);
	return 0;
}
