/*
 * Nearly anything that touches a hung process can hang: its memory and `maps` need a lock that a
 * stuck thread may hold, and its files may be on a dead server. So a child does all of that, and is
 * killed if it takes too long. This process reads only the threads' names and states.
 */
#include "cli/attach/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analyze/base/guardian.h"
#include "analyze/base/temp_dir.h"
#include "analyze/input/load.h"
#include "analyze/passes/pipeline.h"
#include "analyze/passes/symbol_cache.h"
#include "cli/attach/library_signs.h"
#include "cli/live/capture.h"
#include "cli/live/sockets.h"
#include "output/views/health_notes.h"
#include "outside/outside.h"

enum {
	TIMEOUT_MS = 5000,
	// For a capture that would only improve on stacks that we have.
	SHORT_TIMEOUT_MS = 2000,
	CAPTURE_NS = 100000000,
	CAPTURE_BUFFER_MB = 64,
};

#define SNAPSHOT_ERROR g_quark_from_static_string("pp-snapshot-error")

/* The first byte of the child's message. A failure's text follows. */
enum snapshot_outcome { SNAPSHOT_TAKEN, SNAPSHOT_FAILED, SNAPSHOT_NO_WAY, SNAPSHOT_TIMED_OUT };

struct snapshot_task {
	pid_t pid;
	const char *folder;
	/* Writes a recording into the folder. Fails with no error if it does not apply. */
	bool (*take)(const struct snapshot_task *task, GError **error);
};

static bool take_from_outside(const struct snapshot_task *task, GError **error)
{
	struct pp_outside_options options = { .run = task->folder,
					      .settings = pp_settings_default() };

	options.settings.mode = PP_MODE_WALL;

	struct pp_outside *outside = pp_outside_new(&options);
	bool is_taken = pp_outside_snapshot(outside, task->pid, error);

	pp_outside_free(outside);
	return is_taken;
}

static bool take_through_socket(const struct snapshot_task *task, GError **error)
{
	static const struct pp_live_capture_request request = { .rate_hz = PP_RATE_DEFAULT_HZ,
								.mode = "wall",
								.buffer_mb = CAPTURE_BUFFER_MB,
								.wants_rundown = true };
	g_autoptr(pp_peer) peer = pp_socket_try_process(task->pid, NULL);
	struct pp_live_capture capture = { .peer = peer };

	if (!peer || !pp_live_capture_start(&capture, &request, error))
		return false;
	g_autofree char *path = g_build_filename(task->folder, "capture" PP_STREAM_SUFFIX, NULL);
	int out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool is_taken = pp_live_capture_copy(&capture, CAPTURE_NS, out, path, error);

	close(out);
	return is_taken;
}

static void run_task(int owner, void *context)
{
	const struct snapshot_task *task = context;
	g_autoptr(GError) error = NULL;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		open("/dev/null", O_RDWR);

	bool is_taken = task->take(task, &error);
	g_autofree char *message = g_strconcat(" ", error ? error->message : "", NULL);
	size_t size = strlen(message);

	*message = is_taken ? SNAPSHOT_TAKEN : error ? SNAPSHOT_FAILED : SNAPSHOT_NO_WAY;
	send(owner, message, size, MSG_NOSIGNAL);
}

/* The error's code is an enum snapshot_outcome. */
static bool run_in_child(struct snapshot_task *task, int timeout_ms, GError **error)
{
	enum { EXIT_TIMEOUT_MS = 100 };
	struct pp_guardian child;
	char message[2048] = { SNAPSHOT_FAILED };

	if (!pp_guardian_start(&child, NULL, 0, run_task, task)) {
		g_set_error(error, SNAPSHOT_ERROR, SNAPSHOT_FAILED, "cannot fork: %s",
			    g_strerror(errno));
		return false;
	}
	if (poll(&(struct pollfd){ child.socket, POLLIN, 0 }, 1, timeout_ms) <= 0) {
		kill(child.pid, SIGKILL);
		g_snprintf(message, sizeof(message), "%cprocess %d could not be read within %d s",
			   SNAPSHOT_TIMED_OUT, task->pid, timeout_ms / 1000);
	} else if (recv(child.socket, message, sizeof(message) - 1, 0) <= 0) {
		g_snprintf(message, sizeof(message), "%cthe reader of process %d died",
			   SNAPSHOT_FAILED, task->pid);
	}
	pp_guardian_finish(&child, EXIT_TIMEOUT_MS);
	if (*message != SNAPSHOT_TAKEN)
		g_set_error_literal(error, SNAPSHOT_ERROR, *message, message + 1);
	return *message == SNAPSHOT_TAKEN;
}

static bool add_profile(struct pp_dump *dump, bool is_from_library, int timeout_ms,
			const struct pp_load_options *options, GError **error)
{
	struct pp_temp_dir *folder = pp_temp_dir_create(error);

	if (!folder)
		return false;
	struct snapshot_task task = { (pid_t)dump->pid, folder->path,
				      is_from_library ? take_through_socket : take_from_outside };
	struct pp_recording *recording =
		run_in_child(&task, timeout_ms, error)
			? pp_recording_load((const char *[]){ folder->path, NULL }, options, error)
			: NULL;
	struct pp_profile *profile = recording ? pp_profile_build(recording, options, error) : NULL;

	pp_temp_dir_destroy(folder);
	if (profile)
		pp_dump_add_profile(dump, profile, is_from_library);
	return profile;
}

static void list_threads(struct pp_dump *dump, pid_t hidden_tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", dump->pid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *tid; folder && (tid = g_dir_read_name(folder));) {
		g_autofree char *file = g_build_filename(path, tid, "status", NULL);
		g_autofree char *status = NULL;
		pid_t number = (pid_t)g_ascii_strtoll(tid, NULL, 10);

		if (number != hidden_tid && g_file_get_contents(file, &status, NULL, NULL))
			pp_dump_add_thread(dump, number, status);
	}
}

/* The library's thread is stopped too, then. */
static bool is_stopped(const struct pp_dump *dump)
{
	for (size_t i = 0; i < dump->threads->len; i++)
		if (pp_dump_thread(dump, i)->kernel_state == 'T')
			return true;
	return false;
}

/* A stack can look whole and yet lack a runtime's frames. A note then says so. */
static bool has_gaps(const struct pp_dump *dump)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

	if (dump->profiles->len > 0)
		pp_describe_recorded_notes(notes, dump->profiles->pdata[0]);
	return notes->len > 0 || !pp_dump_is_whole(dump);
}

static void note_failure(struct pp_dump *dump, const char *what, const GError *failure)
{
	if (failure && !g_error_matches(failure, SNAPSHOT_ERROR, SNAPSHOT_NO_WAY))
		g_ptr_array_add(dump->notes, g_strdup_printf("%s: %s.", what, failure->message));
}

struct pp_dump *pp_snapshot_take(pid_t pid, const struct pp_load_options *options, GError **error)
{
	g_autoptr(pp_symbol_cache) symbols = pp_symbol_cache_create();
	g_autoptr(pp_dump) dump = pp_dump_create(pid);
	g_autoptr(GError) outside_failure = NULL, library_failure = NULL;
	struct pp_load_options own = *options;

	own.symbol_cache = symbols;
	list_threads(dump, options->show_hidden ? 0 : pp_library_find_sampler(pid));

	bool has_stacks = add_profile(dump, false, TIMEOUT_MS, &own, &outside_failure);
	bool is_stuck = g_error_matches(outside_failure, SNAPSHOT_ERROR, SNAPSHOT_TIMED_OUT);

	if (has_gaps(dump) && !is_stuck && !is_stopped(dump) &&
	    add_profile(dump, true, has_stacks ? SHORT_TIMEOUT_MS : TIMEOUT_MS, &own,
			&library_failure))
		return g_steal_pointer(&dump);
	if (!has_stacks && !is_stuck) {
		g_propagate_error(error, g_steal_pointer(&outside_failure));
		return NULL;
	}
	note_failure(dump, "Only the kernel's states are known", outside_failure);
	note_failure(dump, "The library in the process could not add its names", library_failure);
	return g_steal_pointer(&dump);
}
