/* Handlers run on the host's own alternate stack, under its own masks, nest there, and jump out of it.
 * build: -D_FORTIFY_SOURCE=2
 * sampled: main;below;.*;on_outer;.*;on_inner
 */
#include "host.h"
#include <setjmp.h>
static stack_t own;
static char *outer_frame;
static sigjmp_buf back;
FRAME void on_inner(int number)
{
	sigset_t mask;
	REQUIRE((char *)&mask > (char *)own.ss_sp && (char *)&mask < outer_frame);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	REQUIRE(sigismember(&mask, number) && sigismember(&mask, SIGHUP) &&
		sigismember(&mask, SIGINT) && !sigismember(&mask, SIGUSR1) &&
		!sigismember(&mask, SIGTERM));
	BURN(150);
}
FRAME void on_outer(int number, siginfo_t *info, void *context)
{
	const stack_t *seen = &((ucontext_t *)context)->uc_stack;
	outer_frame = (char *)&seen;
	REQUIRE(info->si_signo == number && seen->ss_sp == own.ss_sp &&
		seen->ss_size == own.ss_size);
	REQUIRE((size_t)(outer_frame - (char *)own.ss_sp) < own.ss_size);
	raise(SIGUSR2);
	siglongjmp(back, 1);
}
/* The jump goes down to this frame, which _FORTIFY_SOURCE allows from an alternate stack alone. */
FRAME void below(void)
{
	sigset_t in_wait;
	sigemptyset(&in_wait);
	sigaddset(&in_wait, SIGINT);
	raise(SIGUSR1);
	if (!sigsetjmp(back, 1))
		sigsuspend(&in_wait);
}
int main(void)
{
	char stack[32 << 10];
	struct sigaction outer = { .sa_sigaction = on_outer,
				   .sa_flags = SA_ONSTACK | SA_SIGINFO | SA_NODEFER },
			 seen;
	sigset_t usr1;
	own = (stack_t){ stack, 0, sizeof stack };
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);
	sigaddset(&outer.sa_mask, SIGHUP);
	REQUIRE(sigaltstack(&own, NULL) == 0 && sigaction(SIGUSR1, &outer, NULL) == 0);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_handler = on_inner,
				       .sa_flags = SA_ONSTACK | SA_RESETHAND },
		  NULL);
	below();
	REQUIRE(sigaction(SIGUSR2, NULL, &seen) == 0 && seen.sa_handler == SIG_DFL &&
		!(seen.sa_flags & SA_SIGINFO) && !sigismember(&seen.sa_mask, SIGTERM));
	REQUIRE(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &own) == 0 && own.ss_flags == 0);
	return 0;
}
