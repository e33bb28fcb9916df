/* A thread's stack is under a protection key. Handlers start with such keys shut.
 * sampled: main;work
 */
#include "host.h"
#include "old_libc.h"
FRAME void *work(void *none)
{
	BURN(300);
	return none;
}
/* Has the stack grow to where the key will be. */
FRAME void touch_stack(void)
{
	volatile char below[128 << 10];
	for (size_t i = sizeof below; i > 0; i -= 4096)
		below[i - 4096] = 0;
	(void)below;
}
int main(void)
{
	touch_stack();
	int key = pkey_alloc(0, 0);

	char secret[64 << 10];
	/* A CPU without keys gives -1, with which this is mprotect. */
	REQUIRE(pkey_mprotect(page_of(secret) - (64 << 10), (64 << 10) + 1, PROT_READ | PROT_WRITE,
			      key) == 0);
	work(secret);
	_exit(0);
}
