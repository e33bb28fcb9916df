/* A child made by clone has 4 KB of stack, above a guard page.
 * build: -Wl,-z,now
 * sampled: (clone|thread_start);in_child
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
	reap(clone(in_child, guarded_stack(4096).ss_sp + 4096, SIGCHLD, NULL));
	return 0;
}
