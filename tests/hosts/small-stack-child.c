/* A child made by clone has one page of stack, above a guard page.
 * build: -Wl,-z,now
 * sampled: clone;in_child
 */
#include "host.h"
#include <sched.h>
FRAME int in_child(void *none)
{
	BURN(100);
	return none != NULL;
}
int main(void)
{
	char *pages = mmap(NULL, 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(pages + 65536 - 4096, 4096, PROT_READ | PROT_WRITE);
	reap(clone(in_child, pages + 65536, SIGCHLD, NULL));
	return 0;
}
