#include "outside/stop/completion.h"

#include <glib.h>

#include "outside/stop/procfs.h"
#include "outside/stop/remainder.h"
#include "outside/stop/stop_kinds.h"

struct pp_completion {
	struct pp_detour detour;
	struct pp_remainder *remainder;
	enum { BEFORE_CALL, IN_CALL, BEFORE_SIGPIPE } phase;
};

struct pp_completion *pp_completion_new(const struct pp_tracee *tracee)
{
	struct pp_completion completion = { .phase = BEFORE_CALL };
	struct pp_tracee_call call;

	if (pp_tracee_returning_call(tracee, &call))
		completion.remainder = pp_remainder_new(tracee->tid, &call);
	if (!completion.remainder)
		return NULL;
	if (pp_detour_prepare(&completion.detour, tracee))
		return g_memdup2(&completion, sizeof(completion));
	pp_remainder_free(completion.remainder);
	return NULL;
}

void pp_completion_free(struct pp_completion *completion)
{
	pp_remainder_free(completion->remainder);
	g_free(completion);
}

const struct pp_tracee *pp_completion_home(const struct pp_completion *completion)
{
	return &completion->detour.home;
}

static struct pp_tracee_status status_of(const struct pp_completion *completion)
{
	struct pp_tracee_status status = { 0 };

	pp_procfs_status(completion->detour.home.tid, &status);
	return status;
}

/* If it fails, the thread has been killed, and its end is still to come. */
static bool resume(const struct pp_completion *completion, int signal)
{
	ptrace(PTRACE_SYSCALL, completion->detour.home.tid, NULL, (long)signal);
	return true;
}

static bool finish(const struct pp_completion *completion)
{
	pp_detour_return(&completion->detour, pp_remainder_result(completion->remainder));
	return false;
}

static bool go_on(struct pp_completion *completion, bool is_leaving, int signal)
{
	struct pp_detour_call next;

	completion->phase = BEFORE_CALL;
	pp_remainder_next(completion->remainder, completion->detour.data_avma, &next);
	if (!pp_detour_take(&completion->detour, &next))
		return finish(completion);
	return !is_leaving && resume(completion, signal);
}

static bool after_call(struct pp_completion *completion, bool is_leaving)
{
	struct pp_tracee tracee;
	struct pp_tracee_call call;

	if (!pp_tracee_load(&tracee, completion->detour.home.tid))
		return true;
	pp_tracee_returning_call(&tracee, &call);
	switch (pp_remainder_add(completion->remainder, call.result)) {
	case PP_REMAINDER_GOES_ON:
		return go_on(completion, is_leaving, 0);
	case PP_REMAINDER_SHORT:
		/* The thread stops for the signal before it gets to the next call. */
		if (is_leaving || status_of(completion).pending != 0)
			return go_on(completion, is_leaving, 0);
		break;
	case PP_REMAINDER_RAISED_SIGPIPE:
		if (!(status_of(completion).pending & pp_tracee_signal_bit(SIGPIPE)))
			break;
		finish(completion);
		completion->phase = BEFORE_SIGPIPE;
		return resume(completion, 0);
	case PP_REMAINDER_ENDED:
		break;
	}
	return finish(completion);
}

bool pp_completion_step(struct pp_completion *completion, int stop, bool is_leaving, int *signal)
{
	if (completion->phase == BEFORE_SIGPIPE) {
		if (*signal == SIGPIPE)
			*signal = 0;
		return stop == PP_INTERRUPT_STOP && resume(completion, 0);
	}
	if (stop == PP_SYSCALL_STOP && completion->phase == IN_CALL)
		return after_call(completion, is_leaving);
	/* Detaching here would interrupt the call: the kernel wakes a tracee as for a signal. */
	if (stop == PP_SYSCALL_STOP) {
		completion->phase = IN_CALL;
		return resume(completion, 0);
	}
	/* An ignored signal is delivered only because the thread is traced. */
	if (stop == PP_INTERRUPT_STOP ||
	    (*signal != 0 && (status_of(completion).ignored & pp_tracee_signal_bit(*signal))))
		return go_on(completion, is_leaving, *signal);
	return finish(completion);
}
