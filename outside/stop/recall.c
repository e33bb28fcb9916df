#include "outside/stop/recall.h"

#include <errno.h>
#include <glib.h>
#include <sys/syscall.h>

#include "outside/stop/procfs.h"
#include "outside/stop/remainder.h"
#include "outside/stop/restart.h"
#include "outside/stop/stop_kinds.h"

struct pp_recall {
	struct pp_detour detour; /* its home is the thread at the first stop */
	struct pp_tracee_call call;
	bool has_remainder;
	enum { NEW, BEFORE_QUESTION, IN_QUESTION, BEFORE_CALL, IN_CALL } phase;
};

struct pp_recall *pp_recall_new(const struct pp_tracee *tracee)
{
	struct pp_recall recall = { .detour.home = *tracee };

	if (!pp_tracee_call_is_forgotten(tracee) || !pp_tracee_returning_call(tracee, &recall.call))
		return NULL;

	struct pp_remainder *remainder = pp_remainder_new(tracee->tid, &recall.call);

	recall.has_remainder = remainder != NULL;
	g_clear_pointer(&remainder, pp_remainder_free);
	return recall.has_remainder || pp_restart_is_needed(tracee->tid, &recall.call)
		       ? g_memdup2(&recall, sizeof(recall))
		       : NULL;
}

static enum pp_recall_state resume(const struct pp_recall *recall, int signal)
{
	ptrace(PTRACE_SYSCALL, recall->detour.home.tid, NULL, (long)signal);
	return PP_RECALL_GOES_ON;
}

/* Else the kernel has rewound the call, and knows what a signal does to it. */
static bool has_returned(const struct pp_recall *recall)
{
	return recall->call.result != -ERESTART_RESTARTBLOCK;
}

static struct pp_tracee rewound(const struct pp_recall *recall)
{
	struct pp_tracee tracee = recall->detour.home;

	pp_tracee_rewind(&tracee);
	return tracee;
}

/* For a call that is known, or taken, to have been ended by the stop. */
static enum pp_recall_state mend(struct pp_recall *recall, bool is_leaving, int signal,
				 struct pp_tracee *tracee_ret)
{
	*tracee_ret = recall->has_remainder ? recall->detour.home : rewound(recall);
	pp_tracee_store(tracee_ret);
	if (recall->has_remainder)
		return PP_RECALL_DONE;
	recall->phase = BEFORE_CALL;
	return is_leaving ? PP_RECALL_OVER : resume(recall, signal);
}

/* The answer, 0, is added to the call's result, so the thread could go on without us. */
static bool ask_for_stack(struct pp_recall *recall, const struct pp_tracee_status *status)
{
	const struct pp_tracee home = recall->detour.home;
	struct pp_detour_call question = { .call.number = SYS_sigaltstack,
					   .count = (uint64_t)recall->call.result };

	/* A seccomp filter may kill for a call that the program does not make. */
	if (!status->caught || status->has_seccomp || !pp_detour_prepare(&recall->detour, &home))
		return false;
	question.call.arguments[1] = recall->detour.data_avma;
	recall->phase = BEFORE_QUESTION;
	return pp_detour_take(&recall->detour, &question);
}

static bool has_frame_on_own_stack(const struct pp_recall *recall)
{
	struct pp_regs regs;

	pp_tracee_regs(&recall->detour.home, &regs);
	return pp_tracee_has_signal_frame(&recall->detour.home, regs.value[PP_REG_SP]);
}

static bool has_frame_on_other_stack(const struct pp_recall *recall)
{
	const struct pp_tracee *home = &recall->detour.home;
	stack_t stack;

	return pp_procfs_read(home->tid, recall->detour.data_avma, &stack, sizeof(stack)) &&
	       stack.ss_size > 0 &&
	       pp_tracee_has_signal_frame(home, (uint64_t)stack.ss_sp + stack.ss_size);
}

static enum pp_recall_state leave_as_found(const struct pp_recall *recall)
{
	if (has_returned(recall))
		pp_tracee_store(&recall->detour.home);
	return PP_RECALL_OVER;
}

/* Where step 1 could not be sure, the first argument may have been a handler's leftover. */
static bool has_bad_argument(const struct pp_recall *recall, const struct pp_tracee *tracee)
{
	struct pp_tracee_call call;

	pp_tracee_returning_call(tracee, &call);
	return has_returned(recall) && (call.result == -EBADF || call.result == -EINVAL ||
					call.result == -ENOTSOCK || call.result == -EFAULT);
}

static enum pp_recall_state at_syscall_stop(struct pp_recall *recall, bool is_leaving,
					    struct pp_tracee *tracee_ret)
{
	pid_t tid = recall->detour.home.tid;

	switch (recall->phase) {
	case BEFORE_QUESTION:
		recall->phase = IN_QUESTION;
		return resume(recall, 0);
	case IN_QUESTION:
		return has_frame_on_other_stack(recall) ? leave_as_found(recall)
							: mend(recall, is_leaving, 0, tracee_ret);
	case BEFORE_CALL:
		*tracee_ret = rewound(recall);
		pp_tracee_replace_restart(tracee_ret);
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
		recall->phase = IN_CALL;
		return resume(recall, 0);
	default:
		if (!pp_tracee_load(tracee_ret, tid))
			return PP_RECALL_OVER;
		return has_bad_argument(recall, tracee_ret) ? leave_as_found(recall)
							    : PP_RECALL_DONE;
	}
}

enum pp_recall_state pp_recall_step(struct pp_recall *recall, int stop, bool is_leaving, int signal,
				    struct pp_tracee *tracee_ret)
{
	struct pp_tracee_status status = { 0 };

	if (stop == PP_SYSCALL_STOP)
		return at_syscall_stop(recall, is_leaving, tracee_ret);
	pp_procfs_status(recall->detour.home.tid, &status);
	/* Such a signal, or a group stop, ends the call without us too. */
	if (stop != PP_INTERRUPT_STOP &&
	    !(signal && (status.ignored & pp_tracee_signal_bit(signal))))
		return leave_as_found(recall);
	if (recall->phase != NEW)
		return is_leaving ? mend(recall, true, signal, tracee_ret) : resume(recall, signal);
	if (has_returned(recall) && has_frame_on_own_stack(recall))
		return PP_RECALL_OVER;
	if (has_returned(recall) && !is_leaving && ask_for_stack(recall, &status))
		return resume(recall, signal);
	return mend(recall, is_leaving, signal, tracee_ret);
}
