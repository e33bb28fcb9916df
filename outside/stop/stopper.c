/*
 * A stop takes PTRACE_SEIZE, PTRACE_INTERRUPT, waitid, reading the registers, and PTRACE_DETACH.
 *
 * Stops are looked at with WNOWAIT and not collected. Collecting one clears the signal that the
 * thread has stopped for, which would be lost if we were killed next.
 */
#include "outside/stop/stopper.h"

#include <errno.h>
#include <glib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "outside/stop/completion.h"
#include "outside/stop/privileged_exec.h"
#include "outside/stop/procfs.h"
#include "outside/stop/reaper.h"
#include "outside/stop/recall.h"
#include "outside/stop/restart.h"
#include "outside/stop/seize.h"
#include "outside/stop/stop_kinds.h"

enum {
	CHECK_US = 100000, /* how often to check that a silent thread is still our tracee */
	/* From the start of pp_stopper_let_go: */
	STUCK_US = 100000,   /* a thread that cannot stop is given up */
	LEAVE_US = 250000,   /* completions are left to their threads */
	GIVE_UP_US = 5000000 /* even a thread that only lacks a CPU is given up */
};

struct pp_stopper {
	pp_stopped_fn *on_stop; /* NULL while all are being let go */
	void *context;
	GHashTable *held; /* from tid to struct held_thread */
	struct pp_restarts *restarts;
	struct pp_seizer seizer;
	struct pp_reaper *reaper;
	bool is_leaving;
};

struct held_thread {
	pid_t pid, tid;
	int64_t checked_us;
	/* One of these may keep it held after the stop that was asked for. */
	struct pp_recall *recall;
	struct pp_completion *completion;
	bool is_asked_again;
};

static void free_thread(void *data)
{
	struct held_thread *thread = data;

	g_clear_pointer(&thread->completion, pp_completion_free);
	g_free(thread->recall);
	g_free(thread);
}

struct pp_stopper *pp_stopper_new(pp_stopped_fn *on_stop, void *context)
{
	struct pp_stopper *stopper = g_new(struct pp_stopper, 1);

	*stopper = (struct pp_stopper){
		.on_stop = on_stop,
		.context = context,
		.held = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
		.restarts = pp_restarts_new(),
		.reaper = pp_reaper_new(),
	};
	stopper->seizer.spares_exits = stopper->reaper != NULL;
	return stopper;
}

static struct held_thread *find(const struct pp_stopper *stopper, pid_t tid)
{
	return g_hash_table_lookup(stopper->held, GINT_TO_POINTER(tid));
}

static void forget(const struct pp_stopper *stopper, pid_t tid)
{
	pp_reaper_forget(stopper->reaper, tid);
	g_hash_table_remove(stopper->held, GINT_TO_POINTER(tid));
}

/* False if the thread is not our tracee. */
static bool interrupt(struct pp_stopper *stopper, pid_t pid, pid_t tid)
{
	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0)
		return false;

	const struct held_thread thread = { pid, tid, .checked_us = g_get_monotonic_time() };

	g_hash_table_insert(stopper->held, GINT_TO_POINTER(tid),
			    g_memdup2(&thread, sizeof(thread)));
	if (tid != pid)
		pp_reaper_watch(stopper->reaper, tid);
	return true;
}

static bool has_ended(pid_t tid)
{
	struct pp_tracee_status status;

	return !pp_procfs_status(tid, &status) || status.state == 'Z' || status.state == 'X';
}

/* A thread cannot leave a completion unseen, so its stack is as good as that of a stopped one. */
static int ask_again(struct held_thread *thread)
{
	if (!thread->completion || thread->is_asked_again)
		return EBUSY;
	thread->is_asked_again = true;
	raise(SIGCHLD);
	return 0;
}

int pp_stopper_request(struct pp_stopper *stopper, pid_t pid, pid_t tid)
{
	if (pp_stopper_holds(stopper, tid))
		return ask_again(find(stopper, tid));
	if (pp_restarts_is_recent(stopper->restarts, tid))
		return has_ended(tid) ? ESRCH : EAGAIN;

	int error = pp_seize(&stopper->seizer, tid, g_hash_table_size(stopper->held) > 0);

	if (error != 0 && error != ETIMEDOUT)
		return error == EPERM && has_ended(tid) ? ESRCH : error;
	if (interrupt(stopper, pid, tid))
		return 0;
	/* A thread that calls execve takes over the id of the main thread. */
	if (has_ended(tid) && interrupt(stopper, pid, pid))
		return 0;
	return EAGAIN;
}

bool pp_stopper_holds(const struct pp_stopper *stopper, pid_t tid)
{
	struct held_thread *thread = find(stopper, tid);
	struct pp_tracee_status status;

	if (!thread || g_get_monotonic_time() - thread->checked_us < CHECK_US)
		return thread != NULL;
	/* If that happens to the main thread of our own child, waitid cannot tell. */
	thread->checked_us = g_get_monotonic_time();
	if (!pp_procfs_status(tid, &status) || status.tracer_tid != 0)
		return true;
	forget(stopper, tid);
	return false;
}

bool pp_stopper_own_regs(const struct pp_stopper *stopper, pid_t tid, struct pp_regs *regs_ret)
{
	const struct held_thread *thread = find(stopper, tid);

	if (!thread || !thread->completion)
		return false;
	pp_tracee_regs(pp_completion_home(thread->completion), regs_ret);
	return true;
}

static void report(const struct pp_stopper *stopper, const struct held_thread *thread,
		   const struct pp_tracee *tracee, bool was_waiting)
{
	if (!stopper->on_stop || !pp_tracee_is_native(tracee))
		return;

	struct pp_stopped stopped = {
		.pid = thread->pid,
		.tid = thread->tid,
		.thread_pointer = pp_tracee_thread_pointer(tracee),
		.syscall = pp_tracee_syscall_number(tracee),
		.was_waiting = was_waiting,
	};

	pp_tracee_regs(tracee, &stopped.regs);

	enum pp_fault_sign fault =
		stopped.syscall < 0 ? pp_tracee_fault_sign(tracee) : PP_FAULT_NONE;

	stopped.was_in_kernel = stopped.syscall >= 0 || fault == PP_FAULT_CERTAIN;
	stopped.may_have_faulted = fault == PP_FAULT_POSSIBLE;
	stopper->on_stop(&stopped, stopper->context);
}

/* The stop that was asked for, or one for a signal that came first. */
static void take_stop(struct pp_stopper *stopper, struct held_thread *thread, bool is_group_stop)
{
	struct pp_tracee tracee;
	bool was_waiting = false;

	if (!pp_tracee_load(&tracee, thread->tid))
		return;
	/* What a group stop does to a call, it does without us too. */
	if (!is_group_stop) {
		was_waiting = pp_restarts_mend(stopper->restarts, &tracee);
		thread->recall = pp_recall_new(&tracee);
		thread->completion = thread->recall ? NULL : pp_completion_new(&tracee);
	}
	report(stopper, thread, &tracee, was_waiting);
}

static void take_exec(pid_t tid)
{
	struct pp_tracee tracee;
	siginfo_t info;

	/* If the thread's id has changed, ptrace refuses it until this stop is collected. */
	waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL);
	if (pp_tracee_load(&tracee, tid))
		pp_privileged_exec_redo(&tracee);
}

/* Returns whether the thread has been resumed. */
static bool mend_call(struct pp_stopper *stopper, struct held_thread *thread, int stop, int *signal)
{
	struct pp_tracee tracee;

	if (thread->recall) {
		enum pp_recall_state state =
			pp_recall_step(thread->recall, stop, stopper->is_leaving, *signal, &tracee);

		if (state != PP_RECALL_DONE)
			return state == PP_RECALL_GOES_ON;
		g_clear_pointer(&thread->recall, g_free);
		pp_restarts_mend(stopper->restarts, &tracee);
		thread->completion = pp_completion_new(&tracee);
		stop = stop == PP_SYSCALL_STOP ? PP_INTERRUPT_STOP : stop;
	}
	return thread->completion &&
	       pp_completion_step(thread->completion, stop, stopper->is_leaving, signal);
}

/* `stop` is waitid's si_status. Returns whether the thread is still held. */
static bool serve_stop(struct pp_stopper *stopper, struct held_thread *thread, int stop)
{
	int event = stop >> 8;
	int signal = stop < NSIG ? stop : 0;

	if (event == PTRACE_EVENT_EXEC) {
		take_exec(thread->tid);
	} else if (event != PTRACE_EVENT_EXIT) {
		if (!thread->recall && !thread->completion)
			take_stop(stopper, thread, event != 0 && (stop & 0xff) != SIGTRAP);
		if (mend_call(stopper, thread, stop, &signal))
			return true;
	}
	g_clear_pointer(&thread->recall, g_free);
	g_clear_pointer(&thread->completion, pp_completion_free);
	/* If this fails, the thread has been killed, and its end is still to come. */
	return ptrace(PTRACE_DETACH, thread->tid, NULL, (long)signal) != 0;
}

/* The real parent hears of a tracee's end only once the tracer has collected it. */
static void pass_on_end(const struct held_thread *thread)
{
	struct pp_tracee_status status;
	siginfo_t info;

	if (thread->tid != thread->pid ||
	    (pp_procfs_status(thread->tid, &status) && status.parent_pid != getpid()))
		waitid(P_PID, (id_t)thread->tid, &info, WEXITED | WNOHANG | __WALL);
}

static void serve(struct pp_stopper *stopper, pid_t tid)
{
	struct held_thread *thread = find(stopper, tid);
	siginfo_t info = { 0 };

	if (!thread)
		return;
	if (thread->is_asked_again)
		report(stopper, thread, pp_completion_home(thread->completion), false);
	thread->is_asked_again = false;

	pid_t pid = thread->pid;
	/* Ptrace stops are reported without WSTOPPED, which would add those of job control. */
	bool is_gone = waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0;

	if (!is_gone) {
		if (info.si_pid == 0)
			return;
		thread->checked_us = g_get_monotonic_time();
		if (info.si_code != CLD_TRAPPED)
			pass_on_end(thread);
		else if (serve_stop(stopper, thread, info.si_status))
			return;
	}
	forget(stopper, tid);
	/* It may have called execve, and stopped under its new id. */
	if (is_gone && tid != pid && (find(stopper, pid) || interrupt(stopper, pid, pid)))
		serve(stopper, pid);
}

void pp_stopper_poll(struct pp_stopper *stopper)
{
	unsigned count;
	g_autofree void **tids = g_hash_table_get_keys_as_array(stopper->held, &count);

	for (unsigned i = 0; i < count; i++)
		serve(stopper, GPOINTER_TO_INT(tids[i]));
}

static gboolean can_stop(void *tid, void *thread, void *context)
{
	struct pp_tracee_status status;

	(void)context;
	return ((struct held_thread *)thread)->completion ||
	       (pp_procfs_status(GPOINTER_TO_INT(tid), &status) && status.tracer_tid != 0 &&
		status.state != 'D' && status.state != 'Z');
}

static void interrupt_again(void *tid, void *thread, void *context)
{
	(void)thread;
	(void)context;
	ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(tid), NULL, NULL);
}

void pp_stopper_let_go(struct pp_stopper *stopper)
{
	pp_stopped_fn *on_stop = stopper->on_stop;
	int64_t start_us = g_get_monotonic_time();

	stopper->on_stop = NULL;
	for (int64_t waited_us = 0; waited_us < GIVE_UP_US;
	     waited_us = g_get_monotonic_time() - start_us) {
		stopper->is_leaving = waited_us > LEAVE_US;
		pp_stopper_poll(stopper);
		if (stopper->is_leaving)
			g_hash_table_foreach(stopper->held, interrupt_again, NULL);
		if (g_hash_table_size(stopper->held) == 0 ||
		    (waited_us > STUCK_US && !g_hash_table_find(stopper->held, can_stop, NULL)))
			break;
		g_usleep(500);
	}
	stopper->is_leaving = false;
	stopper->on_stop = on_stop;
}

void pp_stopper_free(struct pp_stopper *stopper)
{
	pp_stopper_let_go(stopper);
	pp_reaper_free(stopper->reaper);
	pp_seizer_clear(&stopper->seizer);
	pp_restarts_free(stopper->restarts);
	g_hash_table_unref(stopper->held);
	g_free(stopper);
}
