/*
 * The control socket's server: connections, their requests and the replies, as docs/protocol.md has
 * them. Context: the sampler.
 */
#include <fcntl.h>
#include <linux/poll.h>
#include <string.h>
#include <sys/socket.h>

#include "format/control/control.h"
#include "format/control/ipc.h"
#include "format/settings/settings.h"
#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/live/listener.h"
#include "preload/sampler/live/session.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

enum { MAX_CLIENTS = 32, REQUEST_ROOM = PP_IPC_MAX_SIZE + 1 };

static const uint64_t request_timeout_ns = 5 * PP_SECOND_NS;

/* Most processes of a build or a script are gone by then, and never pay for a socket. */
static const uint64_t opening_delay_ns = 10 * PP_MS_NS;

/*
 * Any user can connect to an abstract socket, and each connection wakes the sampler. After one that
 * is refused the socket is ignored for this long, so that nobody can spend the process's CPU time.
 */
static const uint64_t deafness_ns = 50 * PP_MS_NS;

/* A connection whose request is not yet whole. */
struct pending_client {
	uint64_t deadline_ns; /* 0 for a free place */
	int fd;
	uint32_t size;
};

static struct {
	enum { UNOPENED, LISTENING, FAILED } state;
	int fd;
	uint64_t deaf_until_ns; /* or 0 */
	struct pending_client clients[MAX_CLIENTS];
	uint8_t (*requests)[REQUEST_ROOM]; /* one for each client; mapped while there are any */
} server;

static bool is_asked_for(void)
{
	return pp_process.settings.paused || pp_process.settings.socket_dir;
}

static void open_socket(void)
{
	long fd = pp_listener_open();

	server.state = fd < 0 ? FAILED : LISTENING;
	server.fd = fd;
	server.deaf_until_ns = 0;
	if (fd < 0 && is_asked_for())
		pp_note("no live captures, since no socket could be made", -fd);
}

static void reply_and_close(int fd, const uint8_t *reply, size_t size)
{
	uint8_t unread[4096];

	pp_sys(sendto, fd, reply, size, MSG_DONTWAIT | MSG_NOSIGNAL);
	// Input that is left unread would make the end of the connection an error for the client.
	for (int i = 0; i < 32; i++) {
		if (pp_sys(recvfrom, fd, unread, sizeof(unread), MSG_DONTWAIT) <= 0)
			break;
	}
	pp_sys(close, fd);
}

static void refuse(int fd, uint32_t code)
{
	uint8_t reply[PP_IPC_SHORT_SIZE];

	reply_and_close(fd, reply, pp_ipc_put_error(reply, code));
}

static bool take_forks(const char *digits, char *forks_ret)
{
	return strlen(digits) == PP_CONTROL_FORKS_DIGITS &&
	       pp_format(forks_ret, PP_CONTROL_FORKS_DIGITS + 1, "%s", digits);
}

/* "rate=99;mode=wall". Other keys are for later versions, and are passed over. */
static bool take_arguments(char *text, struct pp_settings *settings, char *forks_ret)
{
	while (*text) {
		const char *pair = text, *value;

		while (*text && *text != ';')
			text++;
		if (*text)
			*text++ = '\0';
		while (*pair == ' ')
			pair++;
		if (((value = pp_after(pair, "rate=")) &&
		     pp_settings_set(settings, "PREPROF_RATE", value)) ||
		    ((value = pp_after(pair, "mode=")) &&
		     pp_settings_set(settings, "PREPROF_MODE", value)) ||
		    ((value = pp_after(pair, "forks=")) && !take_forks(value, forks_ret)))
			return false;
	}
	return true;
}

static bool take_providers(struct pp_cursor providers, struct pp_settings *settings,
			   char *forks_ret)
{
	struct pp_ipc_wide_provider provider;
	char name[sizeof(PP_CONTROL_PROVIDER)], arguments[1024];

	while (pp_ipc_next_provider(&providers, &provider)) {
		if (!pp_ipc_narrow(provider.name, name, sizeof(name)) ||
		    !pp_after(name, PP_CONTROL_PROVIDER))
			continue;
		if (!pp_ipc_narrow(provider.arguments, arguments, sizeof(arguments)) ||
		    !take_arguments(arguments, settings, forks_ret))
			return false;
	}
	return true;
}

static void serve_collect(int fd, const struct pp_ipc_message *request)
{
	struct pp_settings settings = pp_process.settings;
	struct pp_session_request wanted = { 0 };
	struct pp_ipc_collect collect;
	struct pp_cursor providers;

	if (!pp_ipc_get_collect(request, &collect, &providers) || collect.buffer_mb == 0 ||
	    collect.format > PP_IPC_FORMAT_NETTRACE) {
		refuse(fd, PP_IPC_BAD_ENCODING);
		return;
	}
	if (!collect.wants_stacks || !take_providers(providers, &settings, wanted.forks)) {
		refuse(fd, PP_IPC_NOT_SUPPORTED);
		return;
	}
	wanted.rate_hz = settings.rate_hz;
	wanted.mode = settings.mode;
	wanted.buffer_mb = PP_MIN(collect.buffer_mb, PP_CONTROL_MAX_BUFFER_MB);
	wanted.wants_rundown = collect.wants_rundown;
	if (!pp_session_begin(fd, &wanted))
		refuse(fd, PP_IPC_FAILED);
}

static void serve_stop(int fd, const struct pp_ipc_message *request)
{
	uint8_t reply[PP_IPC_SHORT_SIZE];
	uint64_t session;

	if (!pp_ipc_get_session(request, &session))
		refuse(fd, PP_IPC_BAD_ENCODING);
	else if (!pp_session_stop(session))
		refuse(fd, PP_IPC_FAILED);
	else
		reply_and_close(fd, reply, pp_ipc_put_session(reply, PP_IPC_OK, session));
}

static void serve_status(int fd)
{
	struct pp_ipc_status status = { .pid = pp_process.pid,
					.rate_hz = pp_process.settings.rate_hz,
					.mode = pp_process.settings.mode,
					.is_paused = pp_file_is_paused(),
					.captures = pp_sessions_count(),
					.max_captures = PP_CONTROL_MAX_CAPTURES };
	uint8_t reply[PP_IPC_SHORT_SIZE];

	reply_and_close(fd, reply, pp_ipc_put_status(reply, &status));
}

static void serve(int fd, const struct pp_ipc_message *request)
{
	if (request->command >= PP_IPC_COLLECT_TRACING &&
	    request->command <= PP_IPC_COLLECT_TRACING4)
		serve_collect(fd, request);
	else if (request->command == PP_IPC_STOP_TRACING)
		serve_stop(fd, request);
	else if (request->command == PP_IPC_STATUS)
		serve_status(fd);
	else
		refuse(fd, PP_IPC_UNKNOWN_COMMAND);
}

/* Read what has come, and answer if it is enough. The client's place is then free. */
static void read_request(struct pending_client *client, uint64_t now_ns)
{
	uint8_t *bytes = server.requests[client - server.clients];
	struct pp_ipc_message request;
	enum pp_ipc_step step;

	while ((step = pp_ipc_next_message((struct pp_bytes){ bytes, client->size }, &request)) ==
	       PP_IPC_NEEDS_MORE) {
		long got =
			pp_sys(read, client->fd, bytes + client->size, request.size - client->size);

		if (got == -EAGAIN && now_ns < client->deadline_ns)
			return;
		if (got <= 0)
			break;
		client->size += got;
	}
	client->deadline_ns = 0;
	if (step == PP_IPC_GOT_MESSAGE)
		serve(client->fd, &request);
	else
		refuse(client->fd,
		       step == PP_IPC_WRONG_MAGIC ? PP_IPC_UNKNOWN_MAGIC : PP_IPC_BAD_ENCODING);
}

/* When all places are taken the oldest client gives way, so stalled ones cannot shut others out. */
static void admit(int fd, uint64_t now_ns)
{
	struct pending_client *place = server.clients;

	if (!pp_listener_admits(fd)) {
		refuse(fd, PP_IPC_ACCESS_DENIED);
		server.deaf_until_ns = now_ns + deafness_ns;
		return;
	}
	if (!server.requests)
		server.requests = pp_map(MAX_CLIENTS * sizeof(*server.requests));
	if (!server.requests || pp_listener_wake_on(fd) < 0) {
		refuse(fd, PP_IPC_FAILED);
		return;
	}
	for (struct pending_client *other = place; other < server.clients + MAX_CLIENTS; other++) {
		if (other->deadline_ns < place->deadline_ns)
			place = other;
	}
	if (place->deadline_ns)
		read_request(place, PP_NEVER);
	*place = (struct pending_client){ pp_now_ns() + request_timeout_ns, fd, 0 };
	read_request(place, now_ns);
}

/* A flood of connections is taken in portions, and leaves the sampler time for its work. */
static uint64_t accept_clients(uint64_t now_ns)
{
	struct pollfd listener = { server.fd, POLLIN, 0 };

	/* Cheaper than accept, which allocates a socket before it finds that nobody is there. */
	if (pp_sys(ppoll, &listener, 1, &(struct timespec){ 0 }) == 0)
		return PP_NEVER;
	for (int i = 0; i < MAX_CLIENTS; i++) {
		long fd = pp_sys(accept4, server.fd, NULL, NULL, SOCK_CLOEXEC);

		if (fd == -EAGAIN)
			return PP_NEVER;
		if (fd < 0)
			return now_ns + 500 * PP_MS_NS;
		admit(fd, now_ns);
	}
	return now_ns + PP_MS_NS;
}

static uint64_t accept_unless_deaf(uint64_t now_ns)
{
	if (now_ns < server.deaf_until_ns)
		return server.deaf_until_ns;
	if (server.deaf_until_ns)
		pp_listener_wake_on(server.fd);
	server.deaf_until_ns = 0;

	uint64_t next_ns = accept_clients(now_ns);

	if (server.deaf_until_ns)
		pp_sys(fcntl, server.fd, F_SETFL, O_NONBLOCK);
	return server.deaf_until_ns ?: next_ns;
}

static uint64_t read_requests(uint64_t now_ns)
{
	uint64_t next_ns = PP_NEVER;

	if (!server.requests)
		return next_ns;
	for (struct pending_client *client = server.clients; client < server.clients + MAX_CLIENTS;
	     client++) {
		if (client->deadline_ns)
			read_request(client, now_ns);
		next_ns = PP_MIN(next_ns, client->deadline_ns ?: PP_NEVER);
	}
	if (next_ns == PP_NEVER) {
		pp_unmap(server.requests, MAX_CLIENTS * sizeof(*server.requests));
		server.requests = NULL;
	}
	return next_ns;
}

static uint64_t poll(uint64_t now_ns)
{
	uint64_t opening_ns = pp_process.start_ns + opening_delay_ns;

	// First, so that the place of a client that has gone is free for one that has come.
	pp_sessions_poll(now_ns);
	if (server.state == UNOPENED && now_ns < opening_ns)
		return opening_ns;
	if (server.state == UNOPENED)
		open_socket();
	if (server.state != LISTENING)
		return pp_sessions_next_ns();
	pp_listener_follow_user(server.fd);

	uint64_t accept_ns = accept_unless_deaf(now_ns), read_ns = read_requests(now_ns);

	return PP_MIN(PP_MIN(accept_ns, read_ns), pp_sessions_next_ns());
}

/* A client that can connect to our socket has been called by then, and so will not ask again. */
static void attach(void)
{
	pp_sessions_attach();
	if (is_asked_for())
		open_socket();
}

static void detach(enum pp_detach_reason reason)
{
	if (server.state == LISTENING)
		pp_listener_close(server.fd);
	server.state = UNOPENED;
	for (struct pending_client *client = server.clients; client < server.clients + MAX_CLIENTS;
	     client++) {
		if (client->deadline_ns)
			refuse(client->fd, PP_IPC_FAILED);
		client->deadline_ns = 0;
	}
	pp_sessions_detach(reason);
}

static void user_changing(uint32_t uid)
{
	if (server.state == LISTENING)
		pp_listener_hand_over(uid);
}

static void after_fork(void)
{
	server = (typeof(server)){ 0 };
	pp_listener_after_fork();
	pp_sessions_after_fork();
}

const struct pp_component pp_component_server = {
	.sampler_after_fork = after_fork,
	.attach = attach,
	.poll = poll,
	.detach = detach,
	.user_changing = user_changing,
};
