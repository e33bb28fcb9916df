#include "cli/attach/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/store/follow.h"
#include "cli/attach/coverage.h"
#include "cli/attach/target.h"
#include "cli/launch/child.h"
#include "cli/launch/spawn.h"
#include "outside/proc/clock.h"

#define RECORDER_ERROR g_quark_from_static_string("pp-recorder-error")

/* The recorder sends this once it has begun, or could not; and then its result. */
struct recorder_start {
	pid_t target; /* 0 on failure */
	char failure[PP_RECORDER_SENTENCE_SIZE];
};

struct pp_recorder {
	pid_t pid, target;
	int channel;
};

/* What the recorder's process works with. */
struct recorder_work {
	const struct pp_recorder_options *options;
	pid_t caller, program;
	int channel;
	struct pp_coverage *coverage;
	struct pp_recorder_result result;
};

static void cover(struct recorder_work *work)
{
	const struct pp_recorder_options *options = work->options;

	/* Signals for the caller's group, SIGKILL and Ctrl-Z among them, must not catch us in a
	 * stop. */
	setsid();
	work->coverage = pp_coverage_new(&(struct pp_coverage_options){
		.run = options->run,
		.settings = options->settings,
		.library_use = options->program || options->is_outside_only ? PP_LIBRARY_IGNORED
									    : PP_LIBRARY_CAPTURED,
		.keeps_binaries = options->keeps_binaries,
		.excluded_pid = work->caller,
	});
}

static bool start_program(struct recorder_work *work, const struct pp_spawn_options *inherited,
			  GError **error)
{
	struct pp_spawn_options how = *inherited;
	struct pp_spawned child;

	how.words = work->options->program;
	how.is_held = true;
	how.before_exec = work->options->before_exec;
	how.context = work->options->context;
	if (!pp_spawn(&how, &child, error))
		return false;
	pp_spawn_close_descriptors(&child, work->channel);
	cover(work);
	if (!pp_coverage_add_held(work->coverage, child.pid, error)) {
		kill(child.pid, SIGKILL);
		waitpid(child.pid, NULL, 0);
		return false;
	}
	work->program = child.pid;
	return pp_spawn_release(&child, error) == 0;
}

static bool start_running(struct recorder_work *work, GError **error)
{
	pp_spawn_close_descriptors(NULL, work->channel);
	cover(work);
	return pp_coverage_add_running(work->coverage, work->options->pids,
				       work->options->pid_count, error);
}

static bool have_all_ended(struct recorder_work *work)
{
	int *status = &work->result.program_status;

	if (!work->program)
		return pp_coverage_has_ended(work->coverage);
	if (!pp_child_peek(work->program, status) || WIFSTOPPED(*status))
		return false;
	pp_coverage_note_exit(work->coverage, work->program, *status);
	waitpid(work->program, NULL, 0);
	return true;
}

static void record(struct recorder_work *work)
{
	uint64_t duration_ns = work->options->duration_ns;
	uint64_t deadline_ns = duration_ns ? pp_monotonic_ns() + duration_ns : UINT64_MAX;
	sigset_t stops;
	siginfo_t signal;

	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	if (work->program)
		sigaddset(&stops, SIGCHLD);
	while (!(work->result.has_ended = have_all_ended(work)) && pp_monotonic_ns() < deadline_ns)
		if (pp_coverage_wait(work->coverage, &stops, deadline_ns, &signal) &&
		    signal.si_signo == SIGTERM && signal.si_pid != work->program)
			return;
}

static _Noreturn void be_recorder(struct recorder_work *work)
{
	struct pp_spawn_options inherited = { 0 };
	struct recorder_start start = { 0 };
	g_autoptr(GError) error = NULL;
	struct pp_follower *follower = NULL;

	pp_spawn_block_signals(&inherited.signals);
	pp_child_go_behind(work->caller, SIGTERM);
	if (work->options->program ? start_program(work, &inherited, &error)
				   : start_running(work, &error))
		start.target = work->program ?: work->options->pids[0];
	else
		g_strlcpy(start.failure, error->message, sizeof(start.failure));
	send(work->channel, &start, sizeof(start), MSG_NOSIGNAL);
	if (start.target) {
		follower = work->options->keeps_binaries ? pp_follower_start(work->options->run)
							 : NULL;
		record(work);
	}
	char *refusals = work->coverage ? pp_coverage_finish(work->coverage) : NULL;

	g_strlcpy(work->result.refusals, refusals ?: "", sizeof(work->result.refusals));
	pp_follower_stop(follower);
	work->result.is_whole = true;
	send(work->channel, &work->result, sizeof(work->result), MSG_NOSIGNAL);
	_exit(0);
}

static bool receive(int channel, void *message, size_t size)
{
	return TEMP_FAILURE_RETRY(recv(channel, message, size, 0)) == (ssize_t)size;
}

struct pp_recorder *pp_recorder_start(const struct pp_recorder_options *options, GError **error)
{
	struct recorder_work work = { .options = options, .caller = getpid() };
	struct recorder_start start = { .failure = "the recorder was killed" };
	int ends[2];

	for (size_t i = 0; i < options->pid_count; i++)
		if (!pp_target_check(options->pids[i], error))
			return NULL;
	bool has_channel = pp_spawn_make_channel(ends);
	pid_t pid = has_channel ? fork() : -1;

	if (pid == 0) {
		close(ends[0]);
		work.channel = ends[1];
		be_recorder(&work);
	}
	if (pid < 0)
		g_set_error(error, RECORDER_ERROR, errno, "cannot start the recorder: %s",
			    g_strerror(errno));
	if (has_channel)
		close(ends[1]);
	if (pid < 0) {
		if (has_channel)
			close(ends[0]);
		return NULL;
	}
	receive(ends[0], &start, sizeof(start));

	struct pp_recorder *recorder = g_memdup2(
		&(struct pp_recorder){ pid, start.target, ends[0] }, sizeof(struct pp_recorder));

	if (start.target)
		return recorder;
	pp_recorder_finish(recorder);
	g_set_error_literal(error, RECORDER_ERROR, ECHILD, start.failure);
	return NULL;
}

pid_t pp_recorder_target(const struct pp_recorder *recorder)
{
	return recorder->target;
}

int pp_recorder_descriptor(const struct pp_recorder *recorder)
{
	return recorder->channel;
}

struct pp_recorder_result pp_recorder_finish(struct pp_recorder *recorder)
{
	struct pp_recorder_result result = { 0 };

	/*
	 * With SIGCHLD ignored it leaves no zombie, so its id is ours only until it has answered.
	 */
	if (recv(recorder->channel, &result, sizeof(result), MSG_DONTWAIT) < 0) {
		kill(recorder->pid, SIGTERM);
		receive(recorder->channel, &result, sizeof(result));
	}
	TEMP_FAILURE_RETRY(waitpid(recorder->pid, NULL, 0));
	close(recorder->channel);
	g_free(recorder);
	return result;
}
