#include "outside/outside.h"

#include <unistd.h>

#include "outside/refusal.h"
#include "outside/rounds/perf_news.h"
#include "outside/rounds/rounds.h"
#include "outside/sampling/description.h"
#include "outside/sampling/image.h"
#include "outside/sampling/image_log.h"
#include "outside/sampling/jit_code.h"
#include "outside/sampling/lock_waits.h"
#include "outside/sampling/snapshot.h"
#include "outside/sampling/visit.h"
#include "outside/space/truncation.h"

#define SNAPSHOT_NS (500 * PP_MS_NS)

static void catch_up(struct pp_outside *outside)
{
	pp_truncation_guard_begin();
	pp_perf_news_drain(outside);
	pp_truncation_guard_end();
}

bool pp_outside_wait(struct pp_outside *outside, const sigset_t *signals, uint64_t deadline_ns,
		     siginfo_t *signal_ret)
{
	bool is_guarded = outside->run.stopper != NULL;

	if (is_guarded)
		pp_truncation_guard_begin();

	bool has_come = pp_rounds_run(outside, signals, deadline_ns, signal_ret);

	if (is_guarded)
		pp_truncation_guard_end();
	return has_come;
}

void pp_outside_let_go(struct pp_outside *outside)
{
	if (outside->run.stopper)
		pp_stopper_let_go(outside->run.stopper);
}

struct pp_outside *pp_outside_new(const struct pp_outside_options *options)
{
	struct pp_outside *outside = g_new0(struct pp_outside, 1);
	struct timespec tick = { 0 };

	/* The coarse clock advances once a tick. */
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	outside->options = *options;
	outside->run = (struct pp_sampled_run){
		.folder = options->run,
		.settings = options->settings,
		.period_ns = PP_SECOND_NS / options->settings.rate_hz,
		.tick_ns = MAX(pp_timespec_ns(tick), PP_MS_NS),
		.method = &pp_steady_sampling,
		.binaries = pp_loaded_binaries_new(options->run),
	};
	outside->images = g_hash_table_new(NULL, NULL);
	return outside;
}

/* NULL with errno. */
static struct pp_perf_events *open_events(struct pp_outside *outside, int process_fd, bool at_exec)
{
	if (outside->run.settings.engine == PP_ENGINE_TIMER)
		outside->rings_error = EOPNOTSUPP;
	if (!outside->rings && !outside->rings_error && !(outside->rings = pp_perf_rings_new()))
		outside->rings_error = errno;
	errno = outside->rings_error;
	if (!outside->rings)
		return NULL;
	outside->run.perf_stack_bytes = outside->rings->stack_size;

	g_autoptr(GArray) tids = pp_proc_list_threads(process_fd);

	return pp_perf_events_open(outside->rings, tids, outside->run.period_ns, at_exec);
}

/* What it has used so far has no stack. */
static void count_from_birth(struct pp_sampled_image *image)
{
	image->piece_cpu_ns = 0;
	PP_FOR_EACH_SAMPLED_THREAD(thread, image) {
		if (thread->clocks.cpu_ns >= image->run->period_ns)
			pp_image_log_unseen(thread, PP_RUNNING, image->start_ns,
					    thread->clocks.cpu_ns);
	}
}

static bool add(struct pp_outside *outside, pid_t pid, enum pp_outside_start start,
		bool prefers_stops, GError **error)
{
	struct pp_task_stat stat;

	pp_rounds_prepare(outside);
	catch_up(outside);
	if (pp_roster_find(outside, pid))
		return true;
	int process_fd = pp_proc_open(pid);

	if (!pp_refusal_check_process(process_fd, pid, &stat, error)) {
		if (process_fd >= 0)
			close(process_fd);
		return false;
	}
	int stop_error = pp_refusal_of_stops(process_fd, pid);
	bool wants_events = !prefers_stops || stop_error;
	struct pp_perf_events *events =
		wants_events ? open_events(outside, process_fd, start == PP_OUTSIDE_FROM_EXEC)
			     : NULL;

	if (!events && stop_error) {
		pp_refusal_explain(process_fd, pid, errno, stop_error, error);
		close(process_fd);
		return false;
	}
	struct pp_sampled_image *image =
		pp_sampled_image_new(&outside->run, pid, process_fd, events, pp_monotonic_ns());

	pp_perf_events_unref(events);
	image->parent_pid = stat.parent_pid;
	image->is_fork = stat.is_fork;
	image->awaits_exec = start == PP_OUTSIDE_FROM_EXEC;
	pp_sampled_image_adopt(image);
	if (start == PP_OUTSIDE_FROM_NOW) {
		image->earlier_reaped_ns = stat.reaped_ns;
		image->earlier_ns = image->cpu_ns + stat.reaped_ns;
	}
	pp_description_read(image);
	if (stop_error) {
		image->stops_refused_ns = image->start_ns;
		pp_refusal_note(image, stop_error);
	}
	if (start == PP_OUTSIDE_FROM_BIRTH)
		count_from_birth(image);
	pp_roster_enter(outside, image);
	return true;
}

bool pp_outside_add(struct pp_outside *outside, pid_t pid, enum pp_outside_start start,
		    GError **error)
{
	return add(outside, pid, start, false, error);
}

void pp_outside_note_refusal(struct pp_outside *outside, pid_t pid, const GError *error)
{
	struct pp_sampled_image *image = pp_sampled_image_new(&outside->run, pid, pp_proc_open(pid),
							      NULL, pp_monotonic_ns());
	struct pp_task_stat stat = { 0 };
	bool is_there = pp_proc_stat(image->process_fd, &stat);
	struct pp_child_record program = {
		.pid = pid,
		.obstacle = error->code == ENOEXEC ? PP_OBSTACLE_32_BIT : PP_OBSTACLE_REFUSED,
		.path = pp_text_bytes(stat.name),
	};

	image->parent_pid = stat.parent_pid;
	pp_sampled_image_end(image, (struct pp_record){ .type = is_there ? PP_RECORD_EXEC : 0,
							.time_ns = image->start_ns,
							.child = program });
}

bool pp_outside_has(const struct pp_outside *outside, pid_t pid)
{
	return pp_roster_find(outside, pid) != NULL;
}

void pp_outside_remove(struct pp_outside *outside, pid_t pid)
{
	struct pp_sampled_image *image = pp_roster_find(outside, pid);
	uint64_t now_ns = pp_monotonic_ns();

	if (!image)
		return;
	pp_truncation_guard_begin();
	pp_visit_last(image);
	pp_truncation_guard_end();
	pp_roster_end(outside, image, image->is_gone ? PP_END_GONE : PP_END_PIECE,
		      image->is_gone && image->exited_ns ? image->exited_ns : now_ns);
}

void pp_outside_note_exit(struct pp_outside *outside, pid_t pid, int status)
{
	catch_up(outside);

	struct pp_sampled_image *image = pp_roster_find(outside, pid);

	if (!image)
		return;
	image->has_status = image->is_gone = true;
	image->status = status;
	pp_outside_remove(outside, pid);
}

bool pp_outside_snapshot(struct pp_outside *outside, pid_t pid, GError **error)
{
	enum { NAMES_TIMEOUT_MS = 400 };
	uint64_t deadline_ns, now_ns;
	struct pp_sampled_image *image;
	siginfo_t signal;
	sigset_t none;

	sigemptyset(&none);
	outside->options.is_wanted = NULL;
	outside->run.method = &pp_snapshot_sampling;
	outside->run.settings.mode = PP_MODE_WALL;
	if (!add(outside, pid, PP_OUTSIDE_FROM_NOW, true, error))
		return false;
	pp_outside_locks_preview(pp_roster_find(outside, pid));
	pp_image_jit_poll(pp_roster_find(outside, pid), pp_monotonic_ns(), NAMES_TIMEOUT_MS);
	deadline_ns = pp_monotonic_ns() + SNAPSHOT_NS;
	do {
		now_ns = pp_monotonic_ns();
		pp_outside_wait(outside, &none, now_ns + PP_MS_NS, &signal);
		image = pp_roster_find(outside, pid);
	} while (image && !pp_snapshot_is_whole(image) && now_ns < deadline_ns);
	if (!image)
		return true;
	pp_snapshot_give_up(image, now_ns);
	pp_roster_end(outside, image, PP_END_PIECE, pp_monotonic_ns());
	return true;
}

int pp_outside_free(struct pp_outside *outside)
{
	catch_up(outside);

	g_autoptr(GList) pids = g_hash_table_get_keys(outside->images);

	for (GList *each = pids; each; each = each->next)
		pp_outside_remove(outside, GPOINTER_TO_INT(each->data));
	g_clear_pointer(&outside->run.stopper, pp_stopper_free);
	g_clear_pointer(&outside->rings, pp_perf_rings_free);
	g_clear_pointer(&outside->run.remote, pp_remote_free);
	pp_loaded_binaries_free(outside->run.binaries);
	g_hash_table_unref(outside->images);

	int error = outside->run.write_error;

	g_free(outside);
	return error;
}
