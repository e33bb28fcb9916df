/* A coroutine with 2 KB of stack above a guard page has no room for a signal frame.
 * build: -Wl,-z,now
 * sampled: __start_?context;coroutine
 */
#include "host.h"
#include <ucontext.h>
FRAME void coroutine(void)
{
	BURN(600);
}
int main(void)
{
	static ucontext_t back, there;
	getcontext(&there);
	there.uc_stack = guarded_stack(2048);
	there.uc_link = &back;
	makecontext(&there, coroutine, 0);
	return swapcontext(&back, &there);
}
