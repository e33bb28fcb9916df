#include "cli/top/subject.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/base/units.h"
#include "cli/attach/record_program.h"
#include "cli/attach/recorder.h"
#include "cli/launch/spawn.h"

enum { HELD_BYTES = 1 << 20 };

static void leave_terminal(int output_fd)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (isatty(stream))
			dup2(stream == STDIN_FILENO ? nothing : output_fd, stream);
	setsid();
}

static _Noreturn void record_program(const struct pp_subject_options *options, pid_t parent,
				     int output_fd)
{
	struct pp_record_request request = { .program = options->program,
					     .settings = options->settings,
					     .is_transient = true };
	g_autofree char *rate = g_strdup_printf("%u", options->settings.rate_hz);

	// The recorder passes this on to the program.
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(PP_EXIT_CANNOT_START);
	if (options->has_screen)
		leave_terminal(output_fd);
	request.settings.output = options->folder;
	g_setenv("PREPROF_RATE", rate, true);
	g_setenv("PREPROF_MODE", pp_mode_name(options->settings.mode), true);
	g_unsetenv("PREPROF_PAUSED");
	_exit(pp_record_program(&request));
}

static bool start_program(struct pp_subject *subject, const struct pp_subject_options *options,
			  GError **error)
{
	struct pp_inherited_signals inherited;
	pid_t parent = getpid();
	int ends[2] = { -1, -1 };

	// That also undoes an ignored SIGCHLD, which would lose the program's status.
	pp_spawn_block_signals(&inherited);
	subject->child = !options->has_screen || pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	if (subject->child == 0) {
		pp_spawn_restore_signals(&inherited);
		record_program(options, parent, ends[1]);
	}
	if (subject->child < 0)
		g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FORK, "cannot start %s: %s",
			    options->program[0], g_strerror(errno));
	sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
	if (ends[0] >= 0) {
		close(ends[1]);
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
	}
	subject->output_fd = ends[0];
	subject->output = subject->child > 0 ? g_string_new(NULL) : NULL;
	subject->has_own_session = options->has_screen;
	return subject->child > 0;
}

bool pp_subject_start(struct pp_subject *subject, const struct pp_subject_options *options,
		      GError **error)
{
	*subject = (struct pp_subject){ .output_fd = -1 };
	if (options->program)
		return start_program(subject, options, error);
	subject->recorder = pp_recorder_start(
		&(struct pp_recorder_options){ .run = options->folder,
					       .settings = options->settings,
					       .pids = (const pid_t *)options->pids->data,
					       .pid_count = options->pids->len },
		error);
	return subject->recorder;
}

int pp_subject_descriptor(const struct pp_subject *subject)
{
	return subject->recorder ? pp_recorder_descriptor(subject->recorder) : subject->output_fd;
}

/* One read empties a pipe, and so a program that never stops writing cannot keep us here. */
static void take_output(struct pp_subject *subject)
{
	GString *output = subject->output;
	size_t had = output->len;

	if (subject->output_fd < 0)
		return;
	size_t room = MAX(fcntl(subject->output_fd, F_GETPIPE_SZ), PIPE_BUF);
	ssize_t got =
		read(subject->output_fd, g_string_set_size(output, had + room)->str + had, room);

	g_string_truncate(output, had + MAX(got, 0));
	if (got == 0) {
		close(subject->output_fd);
		subject->output_fd = -1;
	}
	if (output->len > 2 * HELD_BYTES) {
		subject->dropped_bytes += output->len - HELD_BYTES;
		g_string_erase(output, 0, (gssize)(output->len - HELD_BYTES));
	}
}

bool pp_subject_has_ended(struct pp_subject *subject)
{
	if (subject->recorder)
		return poll(&(struct pollfd){ pp_subject_descriptor(subject), POLLIN, 0 }, 1, 0) >
		       0;
	if (!subject->has_ended)
		subject->has_ended = waitpid(subject->child, &subject->status, WNOHANG) != 0;
	take_output(subject);
	return subject->has_ended;
}

bool pp_subject_forward(struct pp_subject *subject, int number, bool is_from_terminal)
{
	if (subject->recorder)
		return false;
	if (subject->has_ended || (is_from_terminal && !subject->has_own_session))
		return true;
	// Its whole group gets it, as from a terminal. For a moment after the fork there is none.
	if (!subject->has_own_session || kill(-subject->child, number) != 0)
		kill(subject->child, number);
	return true;
}

void pp_subject_dismiss(struct pp_subject *subject)
{
	subject->was_dismissed = !subject->has_ended;
	pp_subject_forward(subject, SIGTERM, false);
}

void pp_subject_release_output(struct pp_subject *subject, FILE *out)
{
	if (!subject->output)
		return;
	if (subject->dropped_bytes > 0)
		pp_say("the first %s of the program's output were dropped; redirect it to keep all",
		       pp_format_size(subject->dropped_bytes).text);
	subject->dropped_bytes = 0;
	fwrite(subject->output->str, 1, subject->output->len, out);
	fflush(out);
	g_string_truncate(subject->output, 0);
}

int pp_subject_finish(struct pp_subject *subject)
{
	int status = subject->status;

	if (subject->recorder) {
		struct pp_recorder_result result = pp_recorder_finish(subject->recorder);

		if (*result.refusals)
			pp_say("%s", result.refusals);
		if (!result.is_whole)
			pp_say("the recorder was killed");
		return W_EXITCODE(result.is_whole ? PP_EXIT_OK : PP_EXIT_FAILED, 0);
	}
	if (subject->output_fd >= 0)
		close(subject->output_fd);
	g_string_free(subject->output, true);
	return subject->was_dismissed && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM
		       ? 0
		       : status;
}
