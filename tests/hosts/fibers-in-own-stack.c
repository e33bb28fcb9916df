/* Fibers whose stacks, each with a guard page, are cut from the thread's own stack.
 * sampled: __start_?context;fiber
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
	size_t page = getpagesize(), size = 64 << 10;
	char room[page + 2 * (page + size)], *stacks = page_of(room + page);
	memset(room, 0, sizeof room);
	TIMES(2)
		REQUIRE(mprotect(stacks + turn_ * (page + size), page, PROT_NONE) == 0);
	getcontext(&there);
	there.uc_stack = (stack_t){ stacks + page, 0, size };
	there.uc_link = &back;
	makecontext(&there, fiber, 0);
	swapcontext(&back, &there);
	_exit(0);
}
