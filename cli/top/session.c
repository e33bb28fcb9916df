#include "cli/top/session.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/base/temp_dir.h"
#include "cli/base/command.h"
#include "cli/launch/child.h"
#include "cli/top/display.h"
#include "cli/top/picture_maker.h"
#include "outside/proc/clock.h"

enum {
	// A screen does not stay empty for a whole interval.
	FIRST_WAIT_NS = 300000000,
	// After a picture that took long to make, top rests as long again, up to this.
	MOST_REST_NS = 1000000000,
	// What the program is given to end, before top says that it waits.
	PATIENCE_MS = 1000,
};

static const int ending_signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE };

struct top_session {
	const struct pp_top_options *options;
	struct pp_terminal terminal; /* where the tables go */
	struct pp_subject subject;
	struct pp_picture_maker *maker;
	struct pp_top_display display; /* its screen is NULL for plain tables */
	sigset_t signals;
	int signal_fd;

	uint64_t reset_ns, begun_ns, next_ns, refreshes;
	bool is_quitting, has_ended;
	int fatal_signal;
};

/* A program has stdout to itself, unless that is the screen. */
static FILE *choose_output(bool has_program, bool *has_screen_ret)
{
	FILE *out = has_program && !isatty(STDOUT_FILENO) ? stderr : stdout;

	*has_screen_ret = pp_screen_is_possible(out);
	return out;
}

/* A signal that top was told to ignore, as under nohup, stays ignored. */
static void catch_signals(struct top_session *session, bool has_screen)
{
	struct sigaction action;

	sigemptyset(&session->signals);
	for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
		if (sigaction(ending_signals[i], NULL, &action) == 0 &&
		    action.sa_handler != SIG_IGN)
			sigaddset(&session->signals, ending_signals[i]);
	sigaddset(&session->signals, SIGCHLD);
	if (has_screen) {
		sigaddset(&session->signals, SIGWINCH);
		sigaddset(&session->signals, SIGTSTP);
		sigaddset(&session->signals, SIGCONT);
	}
	sigprocmask(SIG_BLOCK, &session->signals, NULL);
	session->signal_fd = signalfd(-1, &session->signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Each process that is watched has a file open. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static void quit(struct top_session *session)
{
	if (!session->is_quitting)
		pp_subject_dismiss(&session->subject);
	session->is_quitting = true;
}

static void begin_picture(struct top_session *session, bool is_wanted)
{
	uint64_t now_ns = session->begun_ns = pp_monotonic_ns();

	pp_picture_maker_begin(
		session->maker,
		MAX(now_ns - MIN(now_ns, session->options->window_ns), session->reset_ns),
		is_wanted);
}

static void show(struct top_session *session, struct pp_top_picture *picture)
{
	g_clear_pointer(&session->display.picture, pp_top_picture_destroy);
	session->display.picture = picture;
	if (!picture || session->display.screen)
		return;
	pp_top_print(picture, session->display.order, &session->terminal);
	if (fflush(session->terminal.out) != 0)
		quit(session);
}

static void take_picture(struct top_session *session)
{
	g_autoptr(pp_top_picture) picture = pp_picture_maker_take(session->maker);
	uint64_t now_ns = pp_monotonic_ns();

	session->next_ns = MAX(session->begun_ns + session->options->interval_ns,
			       now_ns + MIN(now_ns - session->begun_ns, MOST_REST_NS));
	if (!picture || session->display.is_paused || session->begun_ns < session->reset_ns)
		return;
	show(session, g_steal_pointer(&picture));
	if (++session->refreshes == session->options->refreshes)
		quit(session);
}

static void take_keys(struct top_session *session, short events)
{
	for (int key; (key = pp_screen_key(session->display.screen)) != PP_KEY_NONE;) {
		enum pp_top_request request = pp_top_display_press(&session->display, key);

		if (request == PP_TOP_QUIT) {
			quit(session);
			return;
		}
		if (request == PP_TOP_RESET) {
			session->reset_ns = pp_monotonic_ns();
			session->next_ns = session->reset_ns + FIRST_WAIT_NS;
			show(session, NULL);
		}
	}
	if (events & (POLLHUP | POLLERR))
		quit(session);
}

static void take_ending_signal(struct top_session *session, const struct signalfd_siginfo *signal)
{
	int number = (int)signal->ssi_signo;
	bool is_from_terminal = signal->ssi_code == SI_KERNEL && number != SIGHUP;

	// Ctrl-C is a way to quit. Without a screen it is the program's, which may go on.
	if (number == SIGPIPE || (number == SIGINT && session->display.screen)) {
		quit(session);
	} else if (!pp_subject_forward(&session->subject, number, is_from_terminal)) {
		session->fatal_signal = number == SIGINT ? 0 : number;
		session->is_quitting = true;
	}
}

static void take_signals(struct top_session *session)
{
	struct signalfd_siginfo signal;

	while (read(session->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		struct pp_screen *screen = session->display.screen;

		if (signal.ssi_signo == SIGTSTP || signal.ssi_signo == SIGWINCH ||
		    signal.ssi_signo == SIGCONT) {
			if (screen)
				(signal.ssi_signo == SIGTSTP ? pp_screen_suspend
							     : pp_screen_refit)(screen);
		} else if (signal.ssi_signo != SIGCHLD) {
			take_ending_signal(session, &signal);
		}
	}
}

static int wait_ms(const struct top_session *session)
{
	uint64_t now_ns = pp_monotonic_ns();

	if (pp_picture_maker_is_busy(session->maker))
		return -1;
	return (int)MIN((session->next_ns - MIN(now_ns, session->next_ns)) / 1000000 + 1, INT_MAX);
}

static void watch(struct top_session *session)
{
	enum { SIGNALS, KEYS, PICTURE, SUBJECT };
	struct pp_screen *screen = session->display.screen;
	bool has_news = true;

	while (!session->is_quitting &&
	       !(session->has_ended = pp_subject_has_ended(&session->subject))) {
		struct pollfd fds[] = {
			[SIGNALS] = { session->signal_fd, POLLIN, 0 },
			[KEYS] = { screen ? pp_screen_descriptor(screen) : -1, POLLIN, 0 },
			[PICTURE] = { pp_picture_maker_descriptor(session->maker), POLLIN, 0 },
			[SUBJECT] = { pp_subject_descriptor(&session->subject), POLLIN, 0 },
		};

		if (screen && has_news)
			pp_top_display_draw(&session->display);
		poll(fds, G_N_ELEMENTS(fds), wait_ms(session));
		has_news = fds[SIGNALS].revents || fds[KEYS].revents || fds[PICTURE].revents;
		if (fds[SIGNALS].revents)
			take_signals(session);
		if (fds[KEYS].revents)
			take_keys(session, fds[KEYS].revents);
		if (fds[PICTURE].revents)
			take_picture(session);
		if (!session->is_quitting && !pp_picture_maker_is_busy(session->maker) &&
		    pp_monotonic_ns() >= session->next_ns)
			begin_picture(session, !session->display.is_paused);
	}
}

/* What it writes meanwhile goes to the terminal, and any ending signal kills it. */
static void await_program(struct top_session *session)
{
	uint64_t say_ns = pp_monotonic_ns() + PATIENCE_MS * UINT64_C(1000000);
	struct signalfd_siginfo signal;

	while (session->subject.output && !pp_subject_has_ended(&session->subject)) {
		struct pollfd fds[] = { { session->signal_fd, POLLIN, 0 },
					{ pp_subject_descriptor(&session->subject), POLLIN, 0 } };

		pp_subject_release_output(&session->subject, session->terminal.out);
		if (pp_monotonic_ns() >= say_ns) {
			pp_say("waiting for the program to end; Ctrl-C kills it");
			say_ns = UINT64_MAX;
		}
		poll(fds, G_N_ELEMENTS(fds), PATIENCE_MS);
		while (read(session->signal_fd, &signal, sizeof(signal)) == sizeof(signal))
			if (signal.ssi_signo == SIGINT || signal.ssi_signo == SIGQUIT ||
			    signal.ssi_signo == SIGTERM)
				pp_subject_forward(&session->subject, SIGKILL, false);
	}
	pp_subject_release_output(&session->subject, session->terminal.out);
}

/* From here on there is nothing to put back, so a signal may end top while it reads symbols. */
static void finish_pictures(struct top_session *session)
{
	sigprocmask(SIG_UNBLOCK, &session->signals, NULL);
	g_clear_pointer(&session->display.picture, pp_top_picture_destroy);
	session->display.picture = pp_picture_maker_take(session->maker);
	if (session->has_ended) {
		begin_picture(session, true);
		show(session, pp_picture_maker_take(session->maker));
	}
	show(session, NULL);
	pp_picture_maker_destroy(session->maker);
}

/* Returns a status as from waitpid. */
static int run_session(struct top_session *session, const struct pp_subject_options *subject)
{
	raise_file_limit();
	catch_signals(session, subject->has_screen);
	session->maker = pp_picture_maker_create(subject->folder, session->options->load);
	session->display.output = session->subject.output;
	session->display.screen =
		subject->has_screen ? pp_screen_open(session->terminal.out) : NULL;
	session->next_ns =
		pp_monotonic_ns() + (session->display.screen
					     ? MIN(FIRST_WAIT_NS, session->options->interval_ns)
					     : session->options->interval_ns);
	watch(session);
	g_clear_pointer(&session->display.screen, pp_screen_close);
	session->terminal = pp_terminal_of(session->terminal.out);
	await_program(session);

	int status = pp_subject_finish(&session->subject);

	if (session->has_ended && !subject->program && status == 0)
		pp_say("the process has ended");
	close(session->signal_fd);
	finish_pictures(session);
	return session->fatal_signal ? W_EXITCODE(0, session->fatal_signal) : status;
}

int pp_top_run(const struct pp_top_options *options)
{
	struct pp_subject_options subject = options->subject;
	struct top_session session = {
		.options = options,
		.terminal = pp_terminal_of(choose_output(subject.program, &subject.has_screen)),
		.display.order = options->order,
	};
	g_autoptr(GError) error = NULL;
	struct pp_temp_dir *folder = pp_temp_dir_create(&error);

	if (!folder)
		return pp_fail(error);
	subject.folder = folder->path;

	struct pp_child end = { .status = pp_subject_start(&session.subject, &subject, &error)
						  ? run_session(&session, &subject)
						  : W_EXITCODE(pp_fail(error), 0) };

	pp_temp_dir_destroy(folder);
	return pp_child_imitate_end(&end);
}
