/* A coroutine with 2 KB of stack above a guard page has no room for a signal frame.
 * build: -Wl,-z,now
 * sampled: __start_context;coroutine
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
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(pages, 4096, PROT_NONE);
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = pages + 4096, .ss_size = 2048 };
	there.uc_link = &back;
	makecontext(&there, coroutine, 0);
	return swapcontext(&back, &there);
}
