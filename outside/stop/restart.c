#include "outside/stop/restart.h"

#include <errno.h>
#include <glib.h>
#include <sys/syscall.h>

#include "outside/stop/procfs.h"

enum {
	GRACE_NS = 250000, /* much more CPU time than going back into a wait takes */
	MAX_THREADS = 4096,
};

struct pp_restarts {
	GHashTable *by_tid; /* of struct restarted_call */
};

struct restarted_call {
	uint64_t cpu_ns;   /* the thread's at the time */
	uint64_t grace_ns; /* it is left alone until it has used this much more */
};

bool pp_restart_is_interruption(int64_t result)
{
	return result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK);
}

struct pp_restarts *pp_restarts_new(void)
{
	struct pp_restarts *restarts = g_new(struct pp_restarts, 1);

	restarts->by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return restarts;
}

void pp_restarts_free(struct pp_restarts *restarts)
{
	g_hash_table_unref(restarts->by_tid);
	g_free(restarts);
}

static void remember(struct pp_restarts *restarts, pid_t tid, uint64_t grace_ns)
{
	struct restarted_call call = { .grace_ns = grace_ns };

	/* Nothing says when a thread has ended. Forgetting costs one more restart at worst. */
	if (g_hash_table_size(restarts->by_tid) == MAX_THREADS)
		g_hash_table_remove_all(restarts->by_tid);
	if (pp_procfs_cpu_ns(tid, &call.cpu_ns))
		g_hash_table_insert(restarts->by_tid, GINT_TO_POINTER(tid),
				    g_memdup2(&call, sizeof(call)));
}

/* Returns the grace that the thread had, or 0. */
static uint64_t forget(struct pp_restarts *restarts, pid_t tid)
{
	struct restarted_call *call = g_hash_table_lookup(restarts->by_tid, GINT_TO_POINTER(tid));
	uint64_t grace_ns = call ? call->grace_ns : 0;

	g_hash_table_remove(restarts->by_tid, GINT_TO_POINTER(tid));
	return grace_ns;
}

bool pp_restart_is_needed(pid_t tid, const struct pp_tracee_call *call)
{
	struct pp_tracee_status status;

	/* close has released the descriptor, whatever it returns. */
	if (call->result == -EINTR)
		return call->number != SYS_close;
	/* The kernel would go on with restart_syscall, for which a seccomp filter may kill. */
	return call->result == -ERESTART_RESTARTBLOCK && call->number != SYS_restart_syscall &&
	       pp_procfs_status(tid, &status) && status.has_seccomp;
}

bool pp_restarts_mend(struct pp_restarts *restarts, const struct pp_tracee *tracee)
{
	uint64_t last_grace_ns = forget(restarts, tracee->tid);
	struct pp_tracee_call call;
	bool has_call = pp_tracee_returning_call(tracee, &call);

	if (has_call ? pp_restart_is_needed(tracee->tid, &call)
		     : pp_tracee_compat_call_was_interrupted(tracee)) {
		struct pp_tracee mended = *tracee;

		/* The kernel turns this back into EINTR if a handler runs. */
		pp_tracee_set_result(&mended, -ERESTARTNOHAND);
		if (!pp_tracee_call_is_forgotten(tracee))
			pp_tracee_store(&mended);
		remember(restarts, tracee->tid, GRACE_NS);
		return true;
	}
	/* Before Linux 4.19, fork throws away all its work if it is interrupted. */
	if (has_call && call.result == -ERESTARTNOINTR) {
		remember(restarts, tracee->tid, MAX(GRACE_NS, 2 * last_grace_ns));
		return false;
	}
	return has_call && call.result != -EINTR && pp_restart_is_interruption(call.result);
}

bool pp_restarts_is_recent(struct pp_restarts *restarts, pid_t tid)
{
	struct restarted_call *call = g_hash_table_lookup(restarts->by_tid, GINT_TO_POINTER(tid));
	uint64_t cpu_ns;

	return call && pp_procfs_cpu_ns(tid, &cpu_ns) && cpu_ns - call->cpu_ns < call->grace_ns;
}
