#include "outside/sampling/stop_hazards.h"

#include <signal.h>
#include <unistd.h>

#include "format/wall/blocked_call.h"
#include "outside/sampling/calls.h"
#include "outside/sampling/image_log.h"
#include "outside/stop/procfs.h"

/* A thread that has had children may well be making the next. */
#define CHILDLESS_NS (100 * PP_MS_NS)

/* The threads' calls are read for a twentieth of the time at most. */
enum { SEARCH_REST_FACTOR = 20 };

static bool is_in_fragile_call(struct pp_outside_thread *thread)
{
	char line[PP_TASK_LINE_SIZE];

	if (!pp_task_call(&thread->task, line) || !g_ascii_isdigit(*line))
		return false;
	struct pp_blocked_call call = pp_blocked_call_parse(line);

	return pp_call_is_fragile((int64_t)call.number, thread->task.tid, (int)call.arguments[0]);
}

/* Whether a SIGCHLD that came for the thread would be discarded. */
static bool discards_sigchld(const struct pp_outside_thread *thread)
{
	struct pp_tracee_status status;

	return pp_procfs_status(thread->task.tid, &status) &&
	       (status.ignored & ~status.blocked & pp_tracee_signal_bit(SIGCHLD));
}

static void find_fragile_threads(struct pp_sampled_image *image, uint64_t now_ns)
{
	if (now_ns < image->fragile_due_ns)
		return;
	uint64_t began_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (!thread->is_fragile)
			thread->is_fragile = is_in_fragile_call(thread) && discards_sigchld(thread);
	}
	image->fragile_due_ns =
		now_ns +
		SEARCH_REST_FACTOR * (pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

static bool may_wake_another(struct pp_outside_thread *thread, uint64_t now_ns)
{
	if (g_hash_table_size(thread->image->threads) < 2 || !discards_sigchld(thread))
		return false;
	find_fragile_threads(thread->image, now_ns);
	PP_FOR_EACH_SAMPLED_THREAD(other, thread->image) {
		if (other != thread && other->is_fragile)
			return true;
	}
	return false;
}

/* Such a child is made by a bare clone, and sends no signal at its end. */
static bool may_be_tracer(pid_t child)
{
	int child_fd = pp_proc_open(child);
	struct pp_task_stat stat;
	bool may_be = child_fd >= 0 && pp_proc_stat(child_fd, &stat) && stat.exit_signal == 0 &&
		      !pp_task_has_ended(&stat);

	if (child_fd >= 0)
		close(child_fd);
	return may_be;
}

void pp_stop_hazards_assess(struct pp_outside_thread *thread, uint64_t now_ns)
{
	struct pp_sampled_image *image = thread->image;
	pid_t child = pp_task_youngest_child(&thread->task);

	if (child)
		thread->childless_ns = now_ns + CHILDLESS_NS;
	image->has_forked |= child != 0;

	bool wakes_another = now_ns < thread->childless_ns && may_wake_another(thread, now_ns);

	thread->is_unsafe_to_stop = wakes_another || (child && may_be_tracer(child));
	if (!wakes_another || image->has_noted_hazard || (image->events && !image->needs_stops))
		return;
	image->has_noted_hazard = true;
	pp_image_log_note(
		image,
		"a thread was not stopped while it had child processes, since their end "
		"could then have interrupted another thread's wait; so stacks are missing",
		0);
}
