#include "outside/stop/stopper.h"

#include <errno.h>
#include <glib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "outside/stop/arch.h"

enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

struct pp_stopper {
	pp_stopped_fn *on_stop;
	void *context;
	GHashTable *held; /* from tid to pid */
};

struct pp_stopper *pp_stopper_new(pp_stopped_fn *on_stop, void *context)
{
	struct pp_stopper *stopper = g_new(struct pp_stopper, 1);

	*stopper = (struct pp_stopper){ on_stop, context, g_hash_table_new(NULL, NULL) };
	return stopper;
}

int pp_stopper_request(struct pp_stopper *stopper, pid_t pid, pid_t tid)
{
	if (pp_stopper_holds(stopper, tid))
		return EBUSY;
	if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACEEXIT) != 0)
		return errno;
	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0) {
		tid = pid;
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	}
	g_hash_table_insert(stopper->held, GINT_TO_POINTER(tid), GINT_TO_POINTER(pid));
	return 0;
}

bool pp_stopper_holds(const struct pp_stopper *stopper, pid_t tid)
{
	return g_hash_table_contains(stopper->held, GINT_TO_POINTER(tid));
}

static gboolean serve(void *key, void *value, void *context)
{
	struct pp_stopper *stopper = context;
	struct pp_stopped stopped = { .pid = GPOINTER_TO_INT(value), .tid = GPOINTER_TO_INT(key) };
	siginfo_t info = { 0 };
	struct pp_tracee tracee;
	struct pp_tracee_call call;

	if (waitid(P_PID, stopped.tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
		return true;
	if (info.si_pid == 0)
		return false;
	if (info.si_code != CLD_TRAPPED) {
		if (stopped.tid != stopped.pid)
			waitid(P_PID, stopped.tid, &info, WEXITED | WNOHANG | __WALL);
		return true;
	}
	if (!pp_tracee_load(&tracee, stopped.tid))
		return false;
	if (pp_tracee_returning_call(&tracee, &call)) {
		if (call.result == -EINTR && call.number != SYS_close) {
			call.result = -ERESTARTNOHAND;
			pp_tracee_set_result(&tracee, call.result);
			pp_tracee_store(&tracee);
		}
		stopped.was_waiting =
			call.result <= -ERESTARTSYS && call.result >= -ERESTART_RESTARTBLOCK;
	}
	pp_tracee_regs(&tracee, &stopped.regs);
	stopped.thread_pointer = pp_tracee_thread_pointer(&tracee);
	stopped.syscall = pp_tracee_syscall_number(&tracee);
	stopped.was_in_kernel = stopped.syscall >= 0 || pp_tracee_has_faulted(&tracee);
	if (stopper->on_stop && pp_tracee_is_native(&tracee) &&
	    info.si_status >> 8 != PTRACE_EVENT_EXIT)
		stopper->on_stop(&stopped, stopper->context);

	long signal = info.si_status >> 8 ? 0 : info.si_status;

	return ptrace(PTRACE_DETACH, stopped.tid, NULL, signal) == 0;
}

void pp_stopper_poll(struct pp_stopper *stopper)
{
	g_hash_table_foreach_remove(stopper->held, serve, stopper);
}

void pp_stopper_free(struct pp_stopper *stopper)
{
	stopper->on_stop = NULL;
	for (int i = 0; i < 1000 && g_hash_table_size(stopper->held) > 0; i++) {
		g_usleep(1000);
		pp_stopper_poll(stopper);
	}
	g_hash_table_unref(stopper->held);
	g_free(stopper);
}
