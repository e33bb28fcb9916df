#include "cli/launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/launch/group_probe.h"

enum { PROBE_REFRESH_NS = 100 * 1000 * 1000 };

/* What this process was started with, and the program must be too. */
struct inherited_signals {
	sigset_t mask;
	struct sigaction on_child;
};

int pp_child_become(char *const *words)
{
	execvp(words[0], words);

	int cause = errno;
	g_autofree char *found = g_find_program_in_path(words[0]);

	if (cause == ENOENT && found)
		pp_say("cannot run %s: its interpreter or loader is missing", words[0]);
	else if (cause == ENOENT && !strchr(words[0], '/') && access(words[0], X_OK) == 0)
		pp_say("cannot run %s: it is not in PATH; try ./%s", words[0], words[0]);
	else
		pp_say("cannot run %s: %s", words[0], g_strerror(cause));
	return cause == ENOENT ? PP_EXIT_NOT_FOUND : PP_EXIT_CANNOT_RUN;
}

/* Returns the child, or -1. A byte comes through `failure` if it could not become the program. */
static pid_t start(char *const *words, const struct inherited_signals *inherited, int failure)
{
	pid_t parent = getpid(), pid = fork();

	if (pid != 0)
		return pid;
	/* SIGKILL cannot be forwarded in any other way. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(PP_EXIT_CANNOT_START);
	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);

	uint8_t status = pp_child_become(words);

	_exit(write(failure, &status, 1) == 1 ? status : PP_EXIT_CANNOT_START);
}

/* If we kept the program's pipes open, their other ends would not see it close them. */
static void close_descriptors(int kept_fd)
{
	int kept = MAX(kept_fd, STDERR_FILENO);

	for (int fd = STDERR_FILENO + 1; fd < kept; fd++)
		close(fd);
	closefrom(kept + 1);
	for (int stream = STDIN_FILENO; stream < STDERR_FILENO; stream++) {
		close(stream);
		open("/dev/null", O_RDWR);
	}
}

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

/* Whether the child has this signal already, or sent it. */
static bool child_has_signal(pid_t child, const siginfo_t *signal)
{
	int number = signal->si_signo;

	if (signal->si_code != SI_KERNEL)
		return signal->si_pid == child || (number == SIGCHLD && signal->si_code > 0);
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

static void await_end(struct pp_child *child, const sigset_t *all)
{
	bool stop_was_asked = false;
	struct pp_group_probe probe = { 0 };
	struct rusage usage;
	siginfo_t signal;

	pp_group_probe_start(&probe);
	for (;;) {
		if (sigtimedwait(all, &signal, &(struct timespec){ .tv_nsec = PROBE_REFRESH_NS }) <
		    0) {
			pp_group_probe_refresh(&probe);
			continue;
		}
		bool was_for_both = pp_group_probe_saw(&probe, signal.si_signo) &&
				    signal.si_code != SI_QUEUE && getpgid(child->pid) == getpgrp();

		if (!was_for_both && !child_has_signal(child->pid, &signal) &&
		    !(is_stop(signal.si_signo) && was_continued()))
			forward_signal(child->pid, &signal);
		if (is_stop(signal.si_signo) || signal.si_signo == SIGCONT)
			stop_was_asked = signal.si_signo != SIGCONT;
		if (wait4(child->pid, &child->status, WNOHANG | WUNTRACED, &usage) <= 0)
			continue;
		if (!WIFSTOPPED(child->status))
			break;
		/*
		 * Stop with the child only for job control. Whoever sent SIGSTOP to the child alone
		 * will send SIGCONT to the child alone, and we would stay stopped.
		 */
		if ((stop_was_asked || is_stop(WSTOPSIG(child->status))) && !was_continued())
			take_default_action(WSTOPSIG(child->status), child->pid);
	}
	pp_group_probe_stop(&probe);
	child->cpu_ns = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
}

int pp_child_run(char *const *words, int kept_fd, void (*started)(void *context), void *context,
		 struct pp_child *child_ret)
{
	struct inherited_signals inherited;
	uint8_t failed = 0;
	int failure[2];
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &inherited.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited.on_child);
	if (pipe2(failure, O_CLOEXEC) != 0 ||
	    (child_ret->pid = start(words, &inherited, failure[1])) < 0) {
		pp_say("cannot start %s: %s", words[0], g_strerror(errno));
		return PP_EXIT_CANNOT_START;
	}
	close(failure[1]);
	if (read(failure[0], &failed, 1) < 0)
		failed = 0;
	close(failure[0]);
	close_descriptors(kept_fd);
	started(context);
	await_end(child_ret, &all);

	/*
	 * Signals that were meant for the program, and a stderr that nobody reads, must not change
	 * the exit status. From here on only a new Ctrl-C or Ctrl-\ ends this process.
	 */
	while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	sigdelset(&all, SIGINT);
	sigdelset(&all, SIGQUIT);
	sigprocmask(SIG_SETMASK, &all, NULL);
	return failed;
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
