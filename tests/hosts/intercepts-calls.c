/* The host has its own system calls raise SIGSYS, as Wine does, and handles that on an alternate stack.
 * cpu: x86_64
 * linux: 5.11
 * sampled: main;before
 * note: intercepts its own system calls
 */
#include "host.h"
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
static volatile char selector;
static void on_call(int number, siginfo_t *info, void *context)
{
	selector = SYSCALL_DISPATCH_FILTER_ALLOW;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = number + info->si_syscall;
}
FRAME void before(void)
{
	BURN(100);
}
int main(void)
{
	static char stack[64 << 10];
	sigaltstack(&(stack_t){ stack, 0, sizeof stack }, NULL);
	sigaction(
		SIGSYS,
		&(struct sigaction){ .sa_sigaction = on_call, .sa_flags = SA_SIGINFO | SA_ONSTACK },
		NULL);
	before();
	REQUIRE(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector) == 0);
	selector = SYSCALL_DISPATCH_FILTER_BLOCK;
	TIMES(200000000)
		__asm__ volatile("");
	REQUIRE(unseen_call(SYS_getpid, 0, 0, 0, 0) == SIGSYS + SYS_getpid);
	return 0;
}
