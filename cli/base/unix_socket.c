#include "cli/base/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool pp_draw_digits(char *digits, size_t count)
{
	if (getrandom(digits, count, 0) != (ssize_t)count)
		return false;
	for (size_t i = 0; i < count; i++)
		digits[i] = "0123456789abcdef"[digits[i] & 15];
	return true;
}

static int make_socket(void)
{
	struct timeval timeout = { .tv_sec = 2 }; /* for a listener whose queue is full */
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	return fd;
}

/* A socket stays in the network namespace that it was made in. This thread ends there. */
static void *make_socket_within(void *path)
{
	int space = open(path, O_RDONLY | O_CLOEXEC);
	int fd = space >= 0 && setns(space, CLONE_NEWNET) == 0 ? make_socket() : -errno;

	if (space >= 0)
		close(space);
	return GINT_TO_POINTER(fd);
}

int pp_socket_make(const char *space)
{
	if (!space)
		return make_socket();
	return GPOINTER_TO_INT(
		g_thread_join(g_thread_new("socket", make_socket_within, (void *)space)));
}

int pp_listen_abstract(int fd, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = g_snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);

	if (fd < 0)
		return -1;
	bool listens = bind(fd, (struct sockaddr *)&address,
			    offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
		       listen(fd, SOMAXCONN) == 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
	int listener = listens ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;

	close(fd);
	return listener;
}
