/*
 * Stands in for a child, transparently to whoever started this process: signals are forwarded to
 * it, and this process stops and ends when and as the child does.
 */
#ifndef PP_CLI_LAUNCH_CHILD_H
#define PP_CLI_LAUNCH_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct pp_child {
	pid_t pid;
	int status;	 /* as from waitpid */
	uint64_t cpu_ns; /* with that of the descendants that were waited for */
};

/* Other work for the thread that waits. */
struct pp_child_hooks {
	/* In place of sigtimedwait, with a deadline on CLOCK_MONOTONIC. True if a signal came. */
	bool (*wait)(void *context, const sigset_t *signals, uint64_t deadline_ns,
		     siginfo_t *signal_ret);
	void (*before_stopping)(void *context);
	void (*before_reaping)(void *context, pid_t pid, int status);
	void *context;
	pid_t front; /* our parent, if it stands in for us; or 0 */
};

/*
 * Wait for `child->pid` to end, with all signals blocked. `hooks` may be NULL. False if the front
 * has died first; the child then goes on.
 */
bool pp_child_await(struct pp_child *child, const struct pp_child_hooks *hooks);

/*
 * After that. Signals that were meant for the program, and a stderr that nobody reads, must not
 * change the exit status. From here on only a new Ctrl-C or Ctrl-\ ends this process.
 */
void pp_child_allow_interruption(void);

/* The same as sigtimedwait, in the form of the hook. */
bool pp_child_await_signal(const sigset_t *signals, uint64_t deadline_ns, siginfo_t *signal_ret);

/*
 * Whether the child has ended or is stopped for job control, with its status as from waitpid. An
 * end is left to be collected, and so is a stop for our tracing.
 */
bool pp_child_peek(pid_t pid, int *status_ret);

/* Return the child's exit status, or die of the signal that it died of. */
int pp_child_imitate_end(const struct pp_child *child);

/*
 * For a recorder, which must outlive its `front` to let the threads go that it has stopped: have
 * the signal `number` sent when the front dies, and take a name that `killall preprof` misses.
 */
void pp_child_go_behind(pid_t front, int number);

#endif
