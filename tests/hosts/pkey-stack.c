/* A thread's stack is under a protection key. Handlers start with such keys shut.
 * sampled: main;work
 */
#include "host.h"
FRAME void *work(void *none)
{
	BURN(300);
	return none;
}
int main(void)
{
	int key = pkey_alloc(0, 0);

	_Alignas(4096) char secret[4096];
	char *sp = (char *)((unsigned long)__builtin_frame_address(0) & -4096UL);
	/* A CPU without keys gives -1, with which this is mprotect. */
	REQUIRE(pkey_mprotect(sp - 32768, 32768 + 4096, PROT_READ | PROT_WRITE, key) == 0);
	work(secret);
	_exit(0);
}
