#include "cli/launch/broker.h"

#include <glib.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/base/run_folder.h"
#include "cli/base/unix_socket.h"
#include "format/control/broker.h"
#include "format/hash.h"

/* Of connections that have sent nothing yet. Past this many, the oldest is dropped. */
enum { MAX_WAITING = 512 };

struct pp_broker {
	char *run;
	char digits[PP_BROKER_NAME_DIGITS + PP_BROKER_KEY_DIGITS + 1];
	int listener;
	GThread *thread;
};

struct pp_broker *pp_broker_create(const char *run)
{
	struct pp_broker broker = { 0 };

	if (geteuid() != 0 || !pp_draw_digits(broker.digits, sizeof(broker.digits) - 1))
		return NULL;
	g_autofree char *name =
		g_strdup_printf(PP_BROKER_PREFIX "%.*s", PP_BROKER_NAME_DIGITS, broker.digits);

	broker.listener = pp_listen_abstract(pp_socket_make(NULL), name);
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
	return difference == 0 && request->run_hash == pp_hash_text(broker->run);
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
	int file = peer.uid == 0 ? -1 : pp_run_create_piece(broker->run, peer.uid, request.piece);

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
