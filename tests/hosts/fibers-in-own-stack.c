/* Fibers whose stacks, each with a guard page, are cut from the thread's own stack.
 * sampled: __start_context;fiber
 */
#include "host.h"
#include <ucontext.h>
static ucontext_t back, there;
FRAME void fiber(void)
{
	BURN(300);
}
int main(void)
{
	_Alignas(4096) char stacks[2][68 << 10];
	TIMES(2)
		REQUIRE(mprotect(stacks[turn_], 4096, PROT_NONE) == 0);
	getcontext(&there);
	there.uc_stack = (stack_t){ stacks[0] + 4096, 0, 64 << 10 };
	there.uc_link = &back;
	makecontext(&there, fiber, 0);
	swapcontext(&back, &there);
	_exit(0);
}
