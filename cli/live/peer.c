#include "cli/live/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/base/unix_socket.h"
#include "format/control/control.h"

/* Returns errno. Going through a descriptor lifts the limit of 107 bytes on the path. */
static int connect_to_file(int fd, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int file = open(path, O_PATH | O_CLOEXEC);

	if (file < 0)
		return errno;
	if (g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >= sizeof(address.sun_path))
		g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", file);

	struct stat status;
	int failure = 0;

	if (fstat(file, &status) == 0 && !S_ISSOCK(status.st_mode))
		failure = ENOTSOCK;
	else if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		failure = errno;
	close(file);
	return failure;
}

/* Returns errno. */
static int connect_to_abstract(int fd, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strlen(name);

	if (length >= sizeof(address.sun_path))
		return ENAMETOOLONG;
	memcpy(address.sun_path + 1, name, length);
	return connect(fd, (struct sockaddr *)&address,
		       address.sun_path + 1 + length - (char *)&address) == 0
		       ? 0
		       : errno;
}

/* The "@" of an abstract address, or NULL. */
static const char *find_abstract_mark(const char *address)
{
	if (g_regex_match_simple("^(/proc/\\d+/ns/net)?@", address, G_REGEX_RAW, 0))
		return strchr(address, '@');
	return NULL;
}

/* Returns errno. */
static int connect_peer(struct pp_peer *peer)
{
	const char *mark = find_abstract_mark(peer->path);
	g_autofree char *space =
		mark && mark > peer->path ? g_strndup(peer->path, mark - peer->path) : NULL;

	peer->fd = pp_socket_make(space);
	if (peer->fd < 0)
		return -peer->fd;
	return mark ? connect_to_abstract(peer->fd, mark + 1)
		    : connect_to_file(peer->fd, peer->path);
}

static const char *explain_errno(int failure)
{
	switch (failure) {
	case EACCES:
		return "permission denied; only the process's own user and root may capture it";
	case EPERM:
		return "only root may enter its network namespace; start it with --socket-dir";
	case ECONNREFUSED:
		return "no process listens there";
	case ENOTSOCK:
		return "it is not a socket; `preprof ps --json` lists those that can be captured";
	case EAGAIN:
		return "the process accepts no connection; is it stopped?";
	default:
		return g_strerror(failure);
	}
}

struct pp_peer *pp_peer_connect(const char *path, pid_t pid, GError **error)
{
	g_autoptr(pp_peer) peer = g_new0(struct pp_peer, 1);
	socklen_t size = sizeof(peer->who);

	peer->path = g_strdup(path);

	int failure = connect_peer(peer);

	if (!failure && getsockopt(peer->fd, SOL_SOCKET, SO_PEERCRED, &peer->who, &size) != 0)
		failure = errno;
	if (failure)
		g_set_error(error, PP_PEER_ERROR, failure, "cannot connect to %s: %s", path,
			    explain_errno(failure));
	else if (pid && peer->who.pid != pid)
		g_set_error(error, PP_PEER_ERROR, ESRCH,
			    "%s belongs to process %d, not to process %d", path, peer->who.pid,
			    pid);
	else if (geteuid() != 0 && peer->who.uid != geteuid() && peer->who.uid != 0)
		g_set_error(error, PP_PEER_ERROR, EPERM,
			    "permission denied: %s belongs to user %u; only that user and root may "
			    "capture its process",
			    path, peer->who.uid);
	else
		return g_steal_pointer(&peer);
	return NULL;
}

void pp_peer_close(struct pp_peer *peer)
{
	if (!peer)
		return;
	if (peer->fd >= 0)
		close(peer->fd);
	g_free(peer->path);
	g_free(peer->reply);
	g_free(peer);
}

void pp_peer_send(struct pp_peer *peer, const uint8_t *request, size_t size)
{
	send(peer->fd, request, size, MSG_NOSIGNAL);
}

static const char *explain_refusal(uint32_t code)
{
	switch (code) {
	case PP_IPC_ACCESS_DENIED:
		return "permission denied; only the process's own user and root may capture it";
	case PP_IPC_FAILED:
		return "it has as many captures as it allows, or no memory for another";
	case PP_IPC_UNKNOWN_COMMAND:
	case PP_IPC_NOT_SUPPORTED:
		return "it does not support that";
	default:
		return "it did not understand it";
	}
}

/* Add to the `size` bytes of the reply, up to `wanted`. Returns errno. */
static int read_more(struct pp_peer *peer, size_t *size, size_t wanted, int64_t deadline_us)
{
	struct pollfd readable = { .fd = peer->fd, .events = POLLIN };

	if (poll(&readable, 1, MAX(deadline_us - g_get_monotonic_time(), 0) / 1000) <= 0)
		return ETIMEDOUT;
	peer->reply = g_realloc(peer->reply, wanted);

	ssize_t got = read(peer->fd, peer->reply + *size, wanted - *size);

	if (got <= 0)
		return ECONNRESET;
	*size += got;
	return 0;
}

bool pp_peer_receive(struct pp_peer *peer, int timeout_ms, struct pp_ipc_message *reply,
		     GError **error)
{
	int64_t deadline_us = g_get_monotonic_time() + timeout_ms * INT64_C(1000);
	enum pp_ipc_step step;
	size_t size = 0;

	while ((step = pp_ipc_next_message((struct pp_bytes){ peer->reply, size }, reply)) ==
	       PP_IPC_NEEDS_MORE) {
		int failure = read_more(peer, &size, reply->size, deadline_us);

		if (failure) {
			g_set_error(error, PP_PEER_ERROR, failure, "no answer on %s: %s",
				    peer->path,
				    failure == ETIMEDOUT ? "is the process stopped?"
							 : "the process closed the connection");
			return false;
		}
	}
	if (step != PP_IPC_GOT_MESSAGE) {
		g_set_error(error, PP_PEER_ERROR, EPROTO,
			    "%s is not a socket of preprof or of a .NET runtime", peer->path);
		return false;
	}
	uint32_t code = pp_ipc_get_error(reply);

	if (code)
		g_set_error(error, PP_PEER_ERROR, EBADMSG,
			    "the process behind %s refused the request: %s (0x%08x)", peer->path,
			    explain_refusal(code), code);
	return code == 0;
}
