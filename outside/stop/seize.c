#include "outside/stop/seize.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LIMIT_NS = 20000000 };

static sigjmp_buf way_out;
static volatile sig_atomic_t is_seizing;
static siginfo_t sent; /* a SIGRTMAX that was not the timer's, to be made pending again */

/*
 * TRACEEXIT lets us leave a main thread that ends before the others; as a zombie it could not be
 * detached. With TRACESYSGOOD, a syscall stop does not turn into SIGTRAP if we are killed.
 */
static int seize(const struct pp_seizer *seizer, pid_t tid)
{
	const long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD |
			     (seizer->spares_exits ? 0 : PTRACE_O_TRACEEXIT);

	return ptrace(PTRACE_SEIZE, tid, NULL, options) == 0 ? 0 : errno;
}

/* The kernel restarts the call after any handler that returns. */
static void give_up(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)context;
	if (info->si_code != SI_TIMER) {
		sent = *info;
	} else if (is_seizing) {
		is_seizing = false;
		siglongjmp(way_out, 1);
	}
}

static pid_t own_tid(void)
{
	return (pid_t)syscall(SYS_gettid);
}

static bool make_timer(struct pp_seizer *seizer)
{
	const struct sigaction action = { .sa_sigaction = give_up,
					  .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX };

	event._sigev_un._tid = own_tid();
	seizer->has_timer = sigaction(SIGRTMAX, &action, NULL) == 0 &&
			    timer_create(CLOCK_MONOTONIC, &event, &seizer->timer) == 0;
	return seizer->has_timer;
}

static int seize_within_limit(const struct pp_seizer *seizer, pid_t tid)
{
	if (sigsetjmp(way_out, false))
		return ETIMEDOUT;
	is_seizing = true;
	timer_settime(seizer->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = LIMIT_NS }, NULL);

	int error = seize(seizer, tid);

	is_seizing = false;
	timer_settime(seizer->timer, 0, &(struct itimerspec){ 0 }, NULL);
	return error;
}

/* The signal is unblocked for each call, since between calls the mask is the caller's. */
int pp_seize(struct pp_seizer *seizer, pid_t tid, bool is_limited)
{
	sigset_t only, before;

	if (!is_limited)
		return seize(seizer, tid);
	if (!seizer->has_timer && !make_timer(seizer))
		return EAGAIN;
	sigemptyset(&only);
	sigaddset(&only, SIGRTMAX);
	sent.si_signo = 0;
	pthread_sigmask(SIG_UNBLOCK, &only, &before);

	int error = seize_within_limit(seizer, tid);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (sent.si_signo)
		syscall(SYS_rt_tgsigqueueinfo, getpid(), own_tid(), SIGRTMAX, &sent);
	return error;
}

void pp_seizer_clear(struct pp_seizer *seizer)
{
	if (seizer->has_timer)
		timer_delete(seizer->timer);
	seizer->has_timer = false;
}
