#include "cli/attach/record_program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/input/inputs.h"
#include "analyze/store/follow.h"
#include "cli/attach/coverage.h"
#include "cli/base/run_folder.h"
#include "cli/environment/library.h"
#include "cli/launch/broker.h"
#include "cli/launch/preloadable.h"
#include "cli/launch/record_summary.h"
#include "cli/launch/spawn.h"
#include "cli/live/sockets.h"
#include "format/files/origin.h"
#include "outside/proc/clock.h"

static const struct {
	const char *cause, *remedy;
} obstacles[PP_OBSTACLES] = {
	[PP_OBSTACLE_STATIC] = { "is statically linked, so no loader reads LD_PRELOAD",
				 "link it dynamically" },
	[PP_OBSTACLE_SETUID] = { "is setuid, so the loader ignores LD_PRELOAD",
				 "run it as its owner, or run a copy" },
	[PP_OBSTACLE_SETGID] = { "is setgid, so the loader ignores LD_PRELOAD",
				 "run it in its group, or run a copy" },
	[PP_OBSTACLE_CAPABILITIES] = { "has file capabilities, so the loader ignores LD_PRELOAD",
				       "run it as root, or run a copy" },
	[PP_OBSTACLE_32_BIT] = { "is a 32-bit program, and preprof is 64-bit",
				 "build it as a 64-bit program" },
	[PP_OBSTACLE_MUSL] = { "uses musl, and libpreprof.so needs glibc",
			       "build it against glibc" },
};

struct program_run {
	const struct pp_record_request *request;
	char *run;
	struct pp_spawn_options how;
	struct pp_broker *broker;
	struct pp_coverage *coverage; /* NULL while nothing is sampled from outside */
	uint64_t until_ns;
	char *refusals;
	bool has_said_unprofiled, has_stopped_early;
};

/* A process that is paused is to take no samples, and one with a bad variable says so itself. */
static bool samples_from_outside(const struct pp_record_request *request)
{
	return !request->settings.paused && !request->has_bad_variable;
}

/* Only root may look into a process that has gained rights. */
static bool can_overcome(const struct pp_record_request *request, enum pp_obstacle obstacle)
{
	return samples_from_outside(request) && obstacle != PP_OBSTACLE_32_BIT &&
	       (obstacle == PP_OBSTACLE_STATIC || obstacle == PP_OBSTACLE_MUSL || geteuid() == 0);
}

static enum pp_obstacle warn_of_obstacle(struct program_run *own)
{
	const char *program = own->request->program[0];
	g_autofree char *interpreter = NULL;
	enum pp_obstacle obstacle = pp_obstacle_of(program, &interpreter);

	own->has_said_unprofiled = obstacle && !can_overcome(own->request, obstacle);
	if (own->has_said_unprofiled)
		pp_say("%s runs unprofiled: %s%s %s; %s", program,
		       interpreter ? "its interpreter " : "it", interpreter ?: "",
		       obstacles[obstacle].cause, obstacles[obstacle].remedy);
	return obstacle;
}

static void tell_library(const char *run)
{
	struct statx status = { 0 };

	statx(AT_FDCWD, "/", 0, PP_FILE_PLACE_MASK, &status);
	struct pp_file_place root = pp_file_place_of(&status);
	g_autofree char *output = g_path_get_dirname(run);
	g_autofree char *origin =
		g_strdup_printf(PP_ORIGIN_FORMAT, (unsigned long)g_get_real_time() * 1000,
				root.device, root.inode, root.mount);

	g_setenv("PREPROF_OUTPUT", output, TRUE);
	g_setenv("PREPROF_RUN", run, TRUE);
	g_setenv(PP_ORIGIN_VARIABLE, origin, TRUE);
}

static void begin_coverage(struct program_run *own, pid_t pid)
{
	const struct pp_record_request *request = own->request;
	g_autoptr(GError) error = NULL;

	own->coverage = pp_coverage_new(&(struct pp_coverage_options){
		.run = own->run,
		.settings = request->settings,
		.library_use = request->is_outside ? PP_LIBRARY_IGNORED : PP_LIBRARY_WRITES_RUN,
	});
	if (request->duration_ns)
		own->until_ns = pp_monotonic_ns() + request->duration_ns;
	if (!own->how.is_held) {
		pp_coverage_add_preloaded(own->coverage, pid);
	} else if (!pp_coverage_add_held(own->coverage, pid, &error) && !own->has_said_unprofiled) {
		pp_say("%s runs unprofiled: %s", request->program[0], error->message);
		own->has_said_unprofiled = true;
	}
}

static void end_coverage(struct program_run *own)
{
	if (own->coverage)
		own->refusals = pp_coverage_finish(g_steal_pointer(&own->coverage));
}

static bool sample_until_signal(void *context, const sigset_t *signals, uint64_t deadline_ns,
				siginfo_t *signal_ret)
{
	struct program_run *own = context;

	own->has_stopped_early = pp_monotonic_ns() >= own->until_ns;
	if (own->has_stopped_early)
		end_coverage(own);
	return own->coverage ? pp_coverage_wait(own->coverage, signals,
						MIN(deadline_ns, own->until_ns), signal_ret)
			     : pp_child_await_signal(signals, deadline_ns, signal_ret);
}

static void let_go(void *context)
{
	struct program_run *own = context;

	if (own->coverage)
		pp_coverage_let_go(own->coverage);
}

static void note_exit(void *context, pid_t pid, int status)
{
	struct program_run *own = context;

	if (own->coverage)
		pp_coverage_note_exit(own->coverage, pid, status);
}

static void summarize(const struct program_run *own, const struct pp_child *child)
{
	const struct pp_record_request *request = own->request;
	struct pp_child known = *child;

	/* What it used after the recording had stopped is not missing. */
	if (own->has_stopped_early)
		known.cpu_ns = 0;
	if (own->refusals && !own->has_said_unprofiled)
		pp_say("%s", own->refusals);
	if (request->is_transient)
		return;
	/* rmdir fails if anything was recorded. */
	if (rmdir(own->run) != 0)
		pp_record_summarize(own->run, &known);
	else if (!own->has_said_unprofiled)
		pp_say("nothing was recorded: %s %s, or nothing could be written to %s",
		       own->how.is_held ? "no sample was taken of" : "the library did not start in",
		       request->program[0], pp_path_shortened(own->run));
}

/* With a `front`, that is the process which the user sees, and the program outlives both. */
static int run_and_record(struct program_run *own, pid_t front)
{
	const struct pp_child_hooks hooks = { sample_until_signal, let_go, note_exit, own, front };
	g_autoptr(GError) error = NULL;
	struct pp_spawned spawned;

	own->how.dies_with_us = !front;
	if (!pp_spawn(&own->how, &spawned, &error)) {
		rmdir(own->run);
		pp_say("%s", error->message);
		return PP_EXIT_CANNOT_START;
	}
	pp_spawn_close_descriptors(&spawned, pp_broker_descriptor(own->broker));
	if (samples_from_outside(own->request))
		begin_coverage(own, spawned.pid);

	int failure = pp_spawn_release(&spawned, &error);
	struct pp_child child = { .pid = spawned.pid };

	if (failure)
		pp_say("%s", error->message);
	pp_broker_serve(own->broker);

	struct pp_follower *follower =
		own->request->is_transient ? NULL : pp_follower_start(own->run);
	bool has_ended = pp_child_await(&child, &hooks);

	end_coverage(own);
	pp_child_allow_interruption();
	pp_broker_destroy(g_steal_pointer(&own->broker));
	pp_follower_stop(follower);
	if (!has_ended)
		return PP_EXIT_FAILED;
	if (failure)
		pp_run_discard(own->run);
	if (!failure && WIFSIGNALED(child.status)) {
		pp_sockets_clear_after(child.pid, own->request->settings.socket_dir);
		pp_sockets_clear_after(child.pid, own->run);
	}
	if (!failure)
		summarize(own, &child);
	return failure ?: pp_child_imitate_end(&child);
}

/* A tracer that is killed in the middle of a stop can leave the program an EINTR. */
static int record_behind_front(struct program_run *own)
{
	pid_t front = getpid();
	struct pp_child recorder = { .pid = fork() };

	if (recorder.pid == 0) {
		/* This signal also resumes a recorder that has stopped along with the program. */
		pp_child_go_behind(front, SIGCONT);
		return run_and_record(own, front);
	}
	if (recorder.pid < 0) {
		pp_say("cannot start %s: %s", own->request->program[0], g_strerror(errno));
		rmdir(own->run);
		return PP_EXIT_CANNOT_START;
	}
	pp_spawn_close_descriptors(NULL, -1);
	pp_child_await(&recorder, NULL);
	return pp_child_imitate_end(&recorder);
}

int pp_record_program(const struct pp_record_request *request)
{
	struct program_run own = { .request = request,
				   .how.words = request->program,
				   .until_ns = UINT64_MAX };
	enum pp_obstacle obstacle = warn_of_obstacle(&own);
	g_autoptr(GError) error = NULL;

	/* Its loader would complain of the library on stderr. */
	if (obstacle == PP_OBSTACLE_32_BIT)
		return pp_spawn_become(request->program);
	g_autofree char *run = own.run =
		pp_run_begin(request->settings.output ?: PP_DEFAULT_INPUT, &error);

	if (!run) {
		pp_say("%s; the program runs unprofiled (-o names another folder)", error->message);
		return pp_spawn_become(request->program);
	}
	if (!request->is_outside) {
		char failure[PP_LIBRARY_ERROR_SIZE];

		tell_library(run);
		if (!pp_library_preload(failure)) {
			rmdir(run);
			pp_say("%s", failure);
			return PP_EXIT_CANNOT_START;
		}
		own.broker = pp_broker_create(run);
	}
	own.how.is_held = request->is_outside || (obstacle && !own.has_said_unprofiled);
	pp_spawn_block_signals(&own.how.signals);

	int status = request->is_outside ? record_behind_front(&own) : run_and_record(&own, 0);

	pp_broker_destroy(own.broker);
	g_free(own.refusals);
	return status;
}
