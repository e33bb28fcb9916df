/* Preemptive fibers: swapcontext from a timer's handler that has SA_ONSTACK, with no alternate stack set.
 * sampled: __start_?context;second
 */
#include "host.h"
#include <sys/resource.h>
#include <sys/time.h>
#include <ucontext.h>
static ucontext_t fibers[2];
static volatile int current, switches;
static void preempt(int number)
{
	switches += number == SIGALRM;
	current = !current;
	swapcontext(&fibers[!current], &fibers[current]);
}
FRAME void second(void)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (;;)
		__asm__ volatile("");
}
int main(void)
{
	static char stack[256 << 10];
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 30, 30 }); /* ends a hang */
	getcontext(&fibers[1]);
	fibers[1].uc_stack = (stack_t){ stack, 0, sizeof stack };
	/* swapcontext sets the mask before it has switched. */
	sigaddset(&fibers[1].uc_sigmask, SIGALRM);
	makecontext(&fibers[1], second, 0);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = preempt, .sa_flags = SA_ONSTACK },
		  NULL);
	/* Out of step with any tick, so that both fibers are sampled. */
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 3100 }, { 0, 3100 } }, NULL);
	while (switches < 200)
		continue;
	_exit(0);
}
