/* Return addresses are signed with either key, in a handler and across the forwarded dlsym and swapcontext.
 * cpu: aarch64
 * build: -mbranch-protection=pac-ret+leaf+bti
 * sampled: main;with_key_b;.*;on_signal;leaf
 * sampled: __start_?context;fiber
 */
#include "host.h"
#include <ucontext.h>
FRAME void leaf(void)
{
	TIMES(100000)
		__asm__ volatile("");
}
FRAME void on_signal(int number)
{
	(void)number;
	FOR_CPU_MS(150)
		leaf();
}
FRAME __attribute__((target("branch-protection=pac-ret+b-key"))) void with_key_b(void)
{
	REQUIRE(raise(SIGUSR1) == 0 && dlsym(RTLD_NEXT, "getpid") == getpid);
}
FRAME void fiber(void)
{
	BURN(150);
}
int main(void)
{
	static ucontext_t back, there;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	with_key_b();
	getcontext(&there);
	there.uc_stack = guarded_stack(64 << 10);
	there.uc_link = &back;
	makecontext(&there, fiber, 0);
	return swapcontext(&back, &there);
}
