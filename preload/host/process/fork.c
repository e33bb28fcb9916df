#include "preload/host/process/fork.h"

#include <pthread.h>
#include <sched.h>

#include <stdarg.h>
#include <unistd.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/sandbox/seccomp.h"
#include "preload/host/sandbox/step_aside.h"
#include "preload/host/threads/lifetime.h"
#include "preload/host/threads/noted_calls.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

#if !__GLIBC_PREREQ(2, 34)
pid_t _Fork(void);
#endif

PP_INTERPOSE(fork);
PP_INTERPOSE(_Fork);
PP_INTERPOSE(clone);
PP_INTERPOSE(daemon);

static __thread bool is_in_daemon;
__thread bool pp_fork_is_for_exec;

static void reset_components(bool is_recorded)
{
	PP_FOR_EACH_COMPONENT(each) {
		if ((*each)->after_fork && (is_recorded || (*each)->outlasts_recording))
			(*each)->after_fork();
	}
}

static void start_in_child(void)
{
	if (pp_fork_is_for_exec || !pp_process_parent_was_active()) {
		reset_components(false);
		return;
	}
	uint64_t mask = pp_block_signals();

	reset_components(true);
	pp_new_memory_is_locked = false;
	pp_process_activate();
	pp_set_signal_mask(mask);
	pp_lifetime_enter_child();
	pp_sampler_start(true);
	pp_seccomp_check_sampler();
}

/* daemon() ends the parent with an _exit inside libc, which cannot be interposed. */
static void go_on_in_parent(void)
{
	if (is_in_daemon)
		pp_sampler_exit(0);
}

static void before_fork(void)
{
	pp_noted_calls_prepare(false);
}

static void install_handlers(void)
{
	__register_atfork(before_fork, go_on_in_parent, start_in_child, NULL);
}

static void note_child(long pid)
{
	if (pid > 0)
		pp_queue_put(&(struct pp_record){ .type = PP_RECORD_CHILD, .child.pid = pid });
}

/* The library can work in a child that has its own memory and our thread-local storage. */
static bool can_follow(unsigned long flags)
{
	return !(flags & (CLONE_VM | CLONE_SETTLS));
}

void pp_fork_follow(long result, unsigned long flags)
{
	int error = errno;

	if (result == 0 && can_follow(flags))
		start_in_child();
	else if (!(flags & CLONE_THREAD))
		note_child(result);
	errno = error;
}

PP_EXPORT pid_t fork(void)
{
	pid_t pid = PP_REAL(fork)();

	if (pid < 0 && pp_step_aside_for_task(errno)) {
		pid = PP_REAL(fork)();
		if (pid != 0)
			pp_step_back();
	}

	note_child(pid);
	return pid;
}

PP_EXPORT pid_t _Fork(void)
{
	pid_t pid = PP_REAL(_Fork)();

	pp_fork_follow(pid, 0);
	return pid;
}

PP_EXPORT int daemon(int keeps_folder, int keeps_streams)
{
	is_in_daemon = true;
	int result = PP_REAL(daemon)(keeps_folder, keeps_streams);

	is_in_daemon = false;
	return result;
}

struct clone_start {
	int (*routine)(void *);
	void *argument;
};

/* libc ends the child with a bare exit call, which would leave the sampler behind. */
static int run_cloned(void *context)
{
	const struct clone_start start = *(const struct clone_start *)context;

	start_in_child();
	int code = start.routine(start.argument);

	pp_lifetime_exit_directly(code);
	return code;
}

PP_EXPORT int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
	struct clone_start start = { routine, argument };
	bool is_followed = routine && can_follow(flags);
	va_list rest;

	va_start(rest, argument);
	pid_t *parent_tid = va_arg(rest, pid_t *);
	void *tls = va_arg(rest, void *);
	pid_t *child_tid = va_arg(rest, pid_t *);

	va_end(rest);
	int pid = PP_REAL(clone)(is_followed ? run_cloned : routine, stack, flags,
				 is_followed ? &start : argument, parent_tid, tls, child_tid);

	pp_fork_follow(pid, flags);
	return pid;
}

const struct pp_component pp_component_fork = { .start = install_handlers };
