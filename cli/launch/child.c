#include "cli/launch/child.h"

#include <glib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/group_probe.h"
#include "outside/proc/clock.h"

enum { PROBE_REFRESH_NS = 100 * 1000 * 1000 };

static bool is_stop(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* A stop discards a pending SIGCONT, so one that is pending is newer than any stop. */
static bool was_continued(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

/* Whether the child has this signal already, or sent it; or it is about our own writing. */
static bool child_has_signal(pid_t child, const siginfo_t *signal)
{
	int number = signal->si_signo;

	if (signal->si_code != SI_KERNEL)
		return signal->si_pid == child || signal->si_pid == getpid();
	/*
	 * A terminal signals the whole foreground process group. But on a hangup the kernel sends
	 * SIGHUP and SIGCONT to the session leader alone.
	 */
	if (number == SIGHUP || number == SIGCONT)
		return getsid(0) != getpid() && getpgid(child) == getpgrp();
	return (number == SIGINT || number == SIGQUIT || number == SIGWINCH || is_stop(number)) &&
	       getpgid(child) == getpgrp();
}

static void forward_signal(pid_t child, const siginfo_t *signal)
{
	if (signal->si_code == SI_QUEUE)
		sigqueue(child, signal->si_signo, signal->si_value);
	else
		kill(child, signal->si_signo);
}

static bool has_resumed_or_ended(pid_t child)
{
	siginfo_t change = { 0 };

	return waitid(P_PID, child, &change, WCONTINUED | WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       change.si_pid != 0;
}

/*
 * End or stop this process by the signal that ended or stopped the child. Raising a stop signal
 * discards a pending SIGCONT, which would leave us stopped for good. A SIGCONT for the whole group
 * has resumed the child first, so in that case the stop is taken back before it is unblocked.
 */
static void take_default_action(int number, pid_t child)
{
	sigset_t only, before;

	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	if (is_stop(number) && has_resumed_or_ended(child))
		sigtimedwait(&only, NULL, &(struct timespec){ 0 });
	sigprocmask(SIG_UNBLOCK, &only, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static uint64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * UINT64_C(1000000000) + time.tv_usec * UINT64_C(1000);
}

bool pp_child_await_signal(const sigset_t *signals, uint64_t deadline_ns, siginfo_t *signal_ret)
{
	uint64_t now_ns = pp_monotonic_ns();
	struct timespec left = pp_timespec(deadline_ns - MIN(deadline_ns, now_ns));

	return sigtimedwait(signals, signal_ret, &left) > 0;
}

bool pp_child_peek(pid_t pid, int *status_ret)
{
	siginfo_t change = { 0 };

	if (waitid(P_PID, pid, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0 ||
	    change.si_pid == 0 || change.si_code == CLD_TRAPPED)
		return false;
	if (change.si_code == CLD_STOPPED)
		*status_ret = W_STOPCODE(change.si_status);
	else if (change.si_code == CLD_EXITED)
		*status_ret = W_EXITCODE(change.si_status, 0);
	else
		*status_ret = change.si_status | (change.si_code == CLD_DUMPED ? WCOREFLAG : 0);
	return true;
}

struct stand_in {
	pid_t child;
	struct pp_group_probe probe;
	bool stop_was_asked;
};

static void pass_on(struct stand_in *own, const siginfo_t *signal)
{
	int number = signal->si_signo;

	/*
	 * The kernel's news of our children and tracees, of which there may be thousands a second.
	 */
	if (number == SIGCHLD && signal->si_code > 0)
		return;
	bool was_for_both = pp_group_probe_saw(&own->probe, number) &&
			    signal->si_code != SI_QUEUE && getpgid(own->child) == getpgrp();

	if (!was_for_both && !child_has_signal(own->child, signal) &&
	    !(is_stop(number) && was_continued()))
		forward_signal(own->child, signal);
	if (is_stop(number) || number == SIGCONT)
		own->stop_was_asked = number != SIGCONT;
}

/*
 * Stop with the child only for job control. Whoever sent SIGSTOP to the child alone will send
 * SIGCONT to the child alone, and we would stay stopped.
 */
static void follow_stop(const struct stand_in *own, const struct pp_child_hooks *hooks)
{
	siginfo_t stop = { 0 };

	if (waitid(P_PID, own->child, &stop, WSTOPPED | WNOHANG) != 0 || stop.si_pid == 0 ||
	    !(own->stop_was_asked || is_stop(stop.si_status)))
		return;
	if (hooks->before_stopping)
		hooks->before_stopping(hooks->context);
	if (!was_continued())
		take_default_action(stop.si_status, own->child);
}

static bool await_end(struct pp_child *child, const struct pp_child_hooks *hooks,
		      struct stand_in *own, const sigset_t *all)
{
	uint64_t refresh_ns = pp_monotonic_ns() + PROBE_REFRESH_NS;
	siginfo_t signal;

	for (;;) {
		bool has_signal = hooks->wait
					  ? hooks->wait(hooks->context, all, refresh_ns, &signal)
					  : pp_child_await_signal(all, refresh_ns, &signal);

		if (hooks->front && getppid() != hooks->front)
			return false;
		if (has_signal)
			pass_on(own, &signal);
		if (pp_monotonic_ns() >= refresh_ns) {
			pp_group_probe_refresh(&own->probe);
			refresh_ns = pp_monotonic_ns() + PROBE_REFRESH_NS;
		}
		if (!pp_child_peek(child->pid, &child->status))
			continue;
		if (!WIFSTOPPED(child->status))
			return true;
		follow_stop(own, hooks);
	}
}

bool pp_child_await(struct pp_child *child, const struct pp_child_hooks *hooks)
{
	static const struct pp_child_hooks none;
	struct stand_in own = { .child = child->pid };
	struct rusage usage = { 0 };
	sigset_t all;

	hooks = hooks ?: &none;
	sigfillset(&all);
	pp_group_probe_start(&own.probe);

	bool has_ended = await_end(child, hooks, &own, &all);

	pp_group_probe_stop(&own.probe);
	if (!has_ended)
		return false;
	if (hooks->before_reaping)
		hooks->before_reaping(hooks->context, child->pid, child->status);
	wait4(child->pid, NULL, 0, &usage);
	child->cpu_ns = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
	return true;
}

void pp_child_allow_interruption(void)
{
	sigset_t all;

	sigfillset(&all);
	while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	sigdelset(&all, SIGINT);
	sigdelset(&all, SIGQUIT);
	sigprocmask(SIG_SETMASK, &all, NULL);
}

int pp_child_imitate_end(const struct pp_child *child)
{
	if (WIFEXITED(child->status))
		return WEXITSTATUS(child->status);
	/* Our core dump would overwrite the program's. */
	prctl(PR_SET_DUMPABLE, 0);
	take_default_action(WTERMSIG(child->status), child->pid);
	return 128 + WTERMSIG(child->status);
}

void pp_child_go_behind(pid_t front, int number)
{
	prctl(PR_SET_NAME, "pp-recorder");
	prctl(PR_SET_PDEATHSIG, number);
	if (getppid() != front)
		_exit(0);
}
