/* A fiber's stack and an alternate stack have tags in their top bytes, and so has the address of a fatal fault.
 * cpu: aarch64
 * sampled: __start_?context;fiber
 * sampled: main;.*;on_signal
 */
#include "host.h"
#include <sys/prctl.h>
#include <sys/resource.h>
#include <ucontext.h>
static stack_t tagged_stack(unsigned long tag)
{
	stack_t stack = guarded_stack(128 << 10);
	stack.ss_sp += tag << 56;
	return stack;
}
FRAME void on_signal(int number)
{
	stack_t seen;
	REQUIRE(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_ONSTACK && number == SIGUSR1);
	BURN(150);
}
FRAME void fiber(void)
{
	BURN(150);
}
int main(void)
{
	static ucontext_t back, there;
	stack_t alternate = tagged_stack(0x5a);
	int status;
	REQUIRE(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0) == 0);
	REQUIRE(sigaltstack(&alternate, NULL) == 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	if (fork() == 0)
		_exit(((volatile char *)alternate.ss_sp)[-1]);
	REQUIRE(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
	getcontext(&there);
	there.uc_stack = tagged_stack(0xa5);
	there.uc_link = &back;
	makecontext(&there, fiber, 0);
	return swapcontext(&back, &there);
}
