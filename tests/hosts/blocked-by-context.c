/* Work in fibers whose contexts block every signal. They read that mask back, and it ends with them.
 * sampled: swapped;swapped_work
 * sampled: set;set_work
 */
#include "host.h"
#include <ucontext.h>
static ucontext_t back, there;
static int is_urgent_blocked(void)
{
	sigset_t mask;
	REQUIRE(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
	return sigismember(&mask, SIGURG);
}
FRAME void swapped_work(void)
{
	BURN(100);
}
FRAME void set_work(void)
{
	BURN(100);
}
FRAME void swapped(void)
{
	swapped_work();
	REQUIRE(is_urgent_blocked());
}
FRAME void set(void)
{
	set_work();
	REQUIRE(is_urgent_blocked());
	exit(0);
}
static ucontext_t *fiber(void (*body)(void))
{
	static char stack[64 << 10];
	getcontext(&there);
	sigfillset(&there.uc_sigmask);
	there.uc_stack = (stack_t){ stack, 0, sizeof stack };
	there.uc_link = &back;
	makecontext(&there, body, 0);
	return &there;
}
int main(void)
{
	REQUIRE(swapcontext(&back, fiber(swapped)) == 0 && !is_urgent_blocked());
	return setcontext(fiber(set));
}
