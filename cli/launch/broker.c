#include "cli/launch/broker.h"

#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "analyze/base/file_calls.h"
#include "format/control/broker.h"

/* Of connections that have sent nothing yet. Past this many, the oldest is dropped. */
enum { MAX_WAITING = 512 };

struct pp_broker {
	char *run;
	char digits[PP_BROKER_NAME_DIGITS + PP_BROKER_KEY_DIGITS + 1];
	int listener;
	GThread *thread;
};

static bool draw_digits(char *digits, size_t count)
{
	if (getrandom(digits, count, 0) != (ssize_t)count)
		return false;
	for (size_t i = 0; i < count; i++)
		digits[i] = "0123456789abcdef"[digits[i] & 15];
	return true;
}

static int listen_at(const char *digits)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = g_snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
				PP_BROKER_PREFIX "%.*s", PP_BROKER_NAME_DIGITS, digits);
	int first = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (first < 0)
		return -1;
	bool listens = bind(first, (struct sockaddr *)&address,
			    offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
		       listen(first, SOMAXCONN) == 0;
	int fd = listens ? fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;

	close(first);
	return fd;
}

struct pp_broker *pp_broker_create(const char *run)
{
	struct pp_broker broker = { 0 };

	if (geteuid() != 0 || !draw_digits(broker.digits, sizeof(broker.digits) - 1))
		return NULL;
	broker.listener = listen_at(broker.digits);
	if (broker.listener < 0)
		return NULL;
	broker.run = g_strdup(run);
	g_setenv(PP_BROKER_VARIABLE, broker.digits, TRUE);
	return g_memdup2(&broker, sizeof(broker));
}

int pp_broker_descriptor(const struct pp_broker *broker)
{
	return broker ? broker->listener : -1;
}

/* It takes the same time wherever the keys differ. */
static bool belongs_to_run(const struct pp_broker *broker, const struct pp_broker_request *request)
{
	volatile unsigned difference = 0;

	for (size_t i = 0; i < sizeof(request->key); i++)
		difference |= request->key[i] ^ broker->digits[PP_BROKER_NAME_DIGITS + i];
	return difference == 0 && request->run_hash == pp_broker_run_hash(broker->run);
}

static int open_user_folder(const char *run_path, uid_t uid)
{
	int run = (int)pp_path_open_folder(&pp_tool_file_calls, run_path, 0), folder = -1;
	char name[PP_RUN_NAME_SIZE];
	struct stat status;

	if (run < 0)
		return -1;
	pp_user_folder_name(uid, name);
	if (fstat(run, &status) == 0 && status.st_uid == 0) {
		pp_tool_file_calls.make_folder(run, name, 0700);
		folder = openat(run, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	close(run);
	return folder;
}

/*
 * The folder says whose word the file is. The file stays root's, since the process may be one that
 * can become root again, and its user is then not to read it.
 */
static int create_piece(const char *run, uid_t uid, struct pp_piece_id piece)
{
	char name[PP_RUN_NAME_SIZE];

	/* Each of these bounds keeps the name within its size. */
	if (uid == 0 || piece.pid > UINT32_MAX || piece.number > UINT32_MAX)
		return -1;
	int folder = open_user_folder(run, uid);

	if (folder < 0)
		return -1;
	pp_piece_name(piece, name);
	int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file >= 0)
		fchmod(file, 0600);
	close(folder);
	return file;
}

static void send_file(int connection, int file)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(file))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ "", 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	rights->cmsg_len = CMSG_LEN(sizeof(file));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &file, sizeof(file));
	sendmsg(connection, &message, MSG_NOSIGNAL);
}

/* A request is sent in one call, and so comes whole. */
static void answer(const struct pp_broker *broker, int connection)
{
	struct pp_broker_request request;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (recv(connection, &request, sizeof(request), 0) != sizeof(request) ||
	    !belongs_to_run(broker, &request) ||
	    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
		return;
	int file = create_piece(broker->run, peer.uid, request.piece);

	if (file < 0)
		return;
	send_file(connection, file);
	close(file);
}

/* The first of `watched` is the listener, and the rest are connections, oldest first. */
static size_t drop_connection(struct pollfd *watched, size_t count, size_t index)
{
	close(watched[index].fd);
	memmove(&watched[index], &watched[index + 1], (count - index - 1) * sizeof(*watched));
	return count - 1;
}

static void *serve(void *data)
{
	const struct pp_broker *broker = data;
	struct pollfd watched[1 + MAX_WAITING] = { { .fd = broker->listener, .events = POLLIN } };
	size_t count = 1;

	while (poll(watched, count, -1) > 0 && !(watched[0].revents & POLLHUP)) {
		for (size_t i = count; i-- > 1;) {
			if (!watched[i].revents)
				continue;
			answer(broker, watched[i].fd);
			count = drop_connection(watched, count, i);
		}
		if (!watched[0].revents)
			continue;
		int connection =
			accept4(broker->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (count > 1 && (connection < 0 || count == G_N_ELEMENTS(watched)))
			count = drop_connection(watched, count, 1);
		else if (connection < 0)
			break;
		if (connection >= 0)
			watched[count++] = (struct pollfd){ .fd = connection, .events = POLLIN };
	}
	/* From now on, connections are refused at once. */
	shutdown(broker->listener, SHUT_RDWR);
	while (count > 1)
		count = drop_connection(watched, count, count - 1);
	return NULL;
}

void pp_broker_serve(struct pp_broker *broker)
{
	if (!broker)
		return;
	broker->thread = g_thread_try_new("broker", serve, broker, NULL);
	if (!broker->thread)
		shutdown(broker->listener, SHUT_RDWR);
}

void pp_broker_destroy(struct pp_broker *broker)
{
	if (!broker)
		return;
	shutdown(broker->listener, SHUT_RDWR);
	if (broker->thread)
		g_thread_join(broker->thread);
	close(broker->listener);
	g_free(broker->run);
	g_free(broker);
}
