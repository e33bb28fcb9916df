/* A fault, and a SIGSEGV or SIGBUS that is sent, end the host as they would without a profiler.
 * sampled: main;afterwards
 */
#include "host.h"
#include "old_libc.h"
#include <sys/resource.h>
#include <sys/syscall.h>
static int *volatile nowhere;
static void fault(void)
{
	*nowhere = 1;
}
static void protection_fault(void)
{
	nowhere = (int *)0xdead000000000000;
	fault();
}
static void past_the_file(void)
{
	nowhere = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0);
	fault();
}
static void sent(void)
{
	kill(getpid(), SIGSEGV);
}
static void queued(void)
{
	unseen_call(SYS_rt_sigqueueinfo, getpid(), SIGSEGV,
		    (long)&(siginfo_t){ .si_code = SEGV_MAPERR, .si_addr = sent }, 0);
}
FRAME void overflow(volatile char *above)
{
	volatile char pad[512] = { *above };
	if (!pad[0])
		overflow(pad);
}
static void overflows(void)
{
	overflow(&(char){ 0 });
}
static void return_at_once(int number)
{
	(void)number;
}
static void handled_once(void)
{
	sysv_signal(SIGSEGV, return_at_once);
	fault();
}
static void ignored(void)
{
	signal(SIGSEGV, SIG_IGN);
	sent();
	fault();
}
static void overflows_with_no_alternate_stack(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = _exit, .sa_flags = SA_ONSTACK },
		  NULL);
	overflows();
}
static void require_death(void (*crash)(void), int number)
{
	int status;
	pid_t child = fork();
	if (child == 0) {
		crash();
		_exit(0);
	}
	REQUIRE(waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
		WTERMSIG(status) == number);
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	void (*const crashes[])(
		void) = { fault,     protection_fault, sent,	queued,
			  overflows, handled_once,     ignored, overflows_with_no_alternate_stack };
	struct sigaction seen;
	REQUIRE(sigaction(SIGSEGV, NULL, &seen) == 0 && seen.sa_handler == SIG_DFL &&
		seen.sa_flags == 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	TIMES((long)(sizeof crashes / sizeof *crashes))
		require_death(crashes[turn_], SIGSEGV);
	require_death(past_the_file, SIGBUS);
	afterwards();
	return 0;
}
