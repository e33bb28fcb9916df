/* A handler leaves its alternate stack for a while and comes back, as .NET's does for a null reference.
 * sampled: __start_?context;from_small
 * sampled: __start_?context;from_large
 */
#include "host.h"
#include <ucontext.h>
static char small[1 << 15], large[1 << 20], other[1 << 16];
static ucontext_t away, back;
FRAME void from_small(void)
{
	BURN(150);
}
FRAME void from_large(void)
{
	BURN(150);
}
static void on_usr1(int number, siginfo_t *info, void *context)
{
	const ucontext_t before = *(ucontext_t *)context;
	REQUIRE((size_t)((char *)&before - (char *)before.uc_stack.ss_sp) <
		before.uc_stack.ss_size);
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = other, .ss_size = sizeof other };
	away.uc_link = &back;
	makecontext(&away, before.uc_stack.ss_size < sizeof large ? from_small : from_large, 0);
	swapcontext(&back, &away);
	REQUIRE(info->si_signo == number &&
		memcmp(&before.uc_mcontext, &((ucontext_t *)context)->uc_mcontext,
		       sizeof before.uc_mcontext) == 0);
}
int main(void)
{
	struct sigaction action = { .sa_sigaction = on_usr1, .sa_flags = SA_ONSTACK | SA_SIGINFO };
	sigaction(SIGUSR1, &action, NULL);
	REQUIRE(sigaltstack(&(stack_t){ small, 0, sizeof small }, NULL) == 0 && !raise(SIGUSR1));
	REQUIRE(sigaltstack(&(stack_t){ large, 0, sizeof large }, NULL) == 0 && !raise(SIGUSR1));
	REQUIRE(sigaction(SIGUSR1, &action, &action) == 0 && action.sa_sigaction == on_usr1);
	REQUIRE((void *)signal(SIGUSR1, SIG_DFL) == on_usr1);
	return 0;
}
