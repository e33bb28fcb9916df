#include "analyze/base/guardian.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_others(int socket, const int *kept, size_t kept_count)
{
	int last = socket;

	for (size_t i = 0; i < kept_count; i++)
		last = MAX(last, kept[i]);
	for (int fd = 0; fd < last; fd++) {
		bool is_kept = fd == socket;

		for (size_t i = 0; i < kept_count; i++)
			is_kept |= fd == kept[i];
		if (!is_kept)
			close(fd);
	}
	closefrom(last + 1);
}

bool pp_guardian_start(struct pp_guardian *guardian, const int *kept, size_t kept_count,
		       void (*work)(int socket, void *context), void *context)
{
	sigset_t all, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return false;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pid_t pid = fork();
	int failure = errno;

	if (pid == 0) {
		setsid();
		close_others(ends[1], kept, kept_count);
		work(ends[1], context);
		_exit(0);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*guardian = (struct pp_guardian){ pid, ends[0] };
	errno = failure;
	return pid > 0;
}

bool pp_guardian_finish(struct pp_guardian *guardian, int timeout_ms)
{
	if (!guardian->pid)
		return true;
	shutdown(guardian->socket, SHUT_WR);
	// With no events asked for, only the hangup at its exit ends the wait.
	bool has_ended = poll(&(struct pollfd){ .fd = guardian->socket }, 1, timeout_ms) > 0;

	close(guardian->socket);
	if (has_ended)
		waitpid(guardian->pid, NULL, 0);
	guardian->pid = 0;
	return has_ended;
}
