#include "cli/launch/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/base/command.h"

#define SPAWN_ERROR g_quark_from_static_string("pp-spawn-error")

void pp_spawn_block_signals(struct pp_inherited_signals *inherited_ret)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &inherited_ret->mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited_ret->on_child);
}

void pp_spawn_restore_signals(const struct pp_inherited_signals *inherited)
{
	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

static int status_for(int cause)
{
	return cause == ENOENT ? PP_EXIT_NOT_FOUND : PP_EXIT_CANNOT_RUN;
}

static char *explain(const char *name, int cause)
{
	g_autofree char *found = g_find_program_in_path(name);

	if (cause == ENOENT && found)
		return g_strdup_printf("cannot run %s: its interpreter or loader is missing", name);
	if (cause == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
		return g_strdup_printf("cannot run %s: it is not in PATH; try ./%s", name, name);
	return g_strdup_printf("cannot run %s: %s", name, g_strerror(cause));
}

int pp_spawn_become(char *const *words)
{
	execvp(words[0], words);

	int cause = errno;
	g_autofree char *sentence = explain(words[0], cause);

	pp_say("%s", sentence);
	return status_for(cause);
}

bool pp_spawn_make_channel(int ends_ret[2])
{
	int first[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, first) != 0)
		return false;
	for (int i = 0; i < 2; i++) {
		ends_ret[i] = first[i];
		if (first[i] > STDERR_FILENO)
			continue;
		ends_ret[i] = fcntl(first[i], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(first[i]);
	}
	if (ends_ret[0] >= 0 && ends_ret[1] >= 0)
		return true;
	close(MAX(ends_ret[0], ends_ret[1]));
	errno = EMFILE;
	return false;
}

/* An errno goes through `channel` if it cannot become the program. */
static _Noreturn void be_child(const struct pp_spawn_options *options, pid_t parent, int channel)
{
	char byte;

	if (options->dies_with_us && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
		_exit(PP_EXIT_CANNOT_START);
	if (options->is_held)
		recv(channel, &byte, 1, 0);
	pp_spawn_restore_signals(&options->signals);
	if (options->before_exec)
		options->before_exec(options->context);
	execvp(options->words[0], options->words);

	int cause = errno;

	send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(status_for(cause));
}

bool pp_spawn(const struct pp_spawn_options *options, struct pp_spawned *child_ret, GError **error)
{
	int ends[2] = { -1, -1 };
	pid_t parent = getpid(), pid = pp_spawn_make_channel(ends) ? fork() : -1;

	if (pid == 0) {
		close(ends[0]);
		be_child(options, parent, ends[1]);
	}
	if (pid < 0) {
		g_set_error(error, SPAWN_ERROR, errno, "cannot start %s: %s", options->words[0],
			    g_strerror(errno));
		close(ends[0]);
	}
	close(ends[1]);
	*child_ret = (struct pp_spawned){ pid, options->words[0], ends[0] };
	return pid > 0;
}

int pp_spawn_release(struct pp_spawned *child, GError **error)
{
	int cause;

	shutdown(child->channel, SHUT_WR);

	bool has_failed = recv(child->channel, &cause, sizeof(cause), 0) == sizeof(cause);

	close(child->channel);
	if (!has_failed)
		return 0;
	g_autofree char *sentence = explain(child->name, cause);

	g_set_error_literal(error, SPAWN_ERROR, cause, sentence);
	return status_for(cause);
}

void pp_spawn_close_descriptors(const struct pp_spawned *child, int kept_fd)
{
	int channel = child ? child->channel : -1;
	int last = MAX(MAX(channel, kept_fd), STDERR_FILENO);

	for (int fd = STDERR_FILENO + 1; fd < last; fd++)
		if (fd != channel && fd != kept_fd)
			close(fd);
	closefrom(last + 1);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	/* A stderr that is closed is filled too, or a recording would get its number. */
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (fcntl(stream, F_GETFD) < 0)
			open("/dev/null", O_RDWR);
}
