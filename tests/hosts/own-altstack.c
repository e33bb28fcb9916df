/* The host reads back its alternate stack, survives a stack overflow, and starts coroutines by signal.
 * sampled: main;afterwards
 */
#include "host.h"
#include <setjmp.h>
static char stacks[3][1 << 16];
static char *volatile landed;
static sigjmp_buf back;
static void on_usr1(int number)
{
	landed = (char *)&number;
}
static void on_fault(int number)
{
	stack_t seen;
	REQUIRE(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == stacks[2] &&
		seen.ss_flags == SS_ONSTACK);
	REQUIRE(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL) == -1 && errno == EPERM);
	siglongjmp(back, number);
}
FRAME void overflow(volatile char *above)
{
	volatile char pad[512] = { *above };
	if (!pad[0])
		overflow(pad);
}
FRAME void afterwards(void)
{
	BURN(200);
}
int main(void)
{
	stack_t seen;
	sigset_t usr1, none;
	REQUIRE(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_DISABLE);
	REQUIRE(sigaltstack(&(stack_t){ .ss_sp = stacks, .ss_size = 100 }, NULL) == -1 &&
		errno == ENOMEM);
	sigemptyset(&none);
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_usr1, .sa_flags = SA_ONSTACK },
		  NULL);
	TIMES(3) {
		REQUIRE(sigaltstack(&(stack_t){ .ss_sp = stacks[turn_], .ss_size = sizeof *stacks },
				    NULL) == 0);
		raise(SIGUSR1);
		sigsuspend(&none);
		REQUIRE(landed > stacks[turn_] && landed < stacks[turn_] + sizeof *stacks);
	}
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault, .sa_flags = SA_ONSTACK },
		  NULL);
	if (!sigsetjmp(back, 1))
		overflow(&(char){ 0 });
	afterwards();
	return 0;
}
