#include "preload/sampler/live/session.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "format/control/control.h"
#include "format/control/ipc.h"
#include "format/stream/encode.h"
#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/demand/demand.h"
#include "preload/sampler/live/listener.h"
#include "preload/sampler/live/outbox.h"
#include "preload/sampler/record/sink.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/process.h"

/* What a full buffer still takes of the records that samples depend on, such as names. */
enum { SPARE_SIZE = 16 << 20 };

/* How long a client may read nothing after its capture has stopped. */
static const uint64_t drain_timeout_ns = 30 * PP_SECOND_NS;

/* While the host waits for the sampler to detach: how long no client may read, and the limit. */
static const uint64_t detach_idle_timeout_ns = 200 * PP_MS_NS;
static const uint64_t detach_total_timeout_ns = PP_SECOND_NS;

struct live_session {
	struct pp_sink sink;
	enum { FREE, STARTING, RUNNING, DRAINING } state;
	int fd;
	uint64_t id;
	struct pp_session_request request;
	struct pp_outbox outbox;
	uint64_t sent_ns;   /* when the client last took anything, or the capture stopped */
	bool is_gone;	    /* the client */
	bool is_input_shut; /* it has shut down its own direction */
	bool has_overflowed;
};

static struct live_session sessions[PP_CONTROL_MAX_CAPTURES];
static uint64_t session_count;

/* In a forked child, until its sampler attaches: the parent's captures that it is to carry on. */
static struct pp_session_request inherited[PP_CONTROL_MAX_CAPTURES];
static size_t inherited_count;

#define FOR_EACH_SESSION(each)                                                                     \
	for (struct live_session * (each) = sessions; (each) < sessions + PP_COUNT_OF(sessions);   \
	     (each)++)

static size_t buffer_size(const struct live_session *session)
{
	return (size_t)session->request.buffer_mb << 20;
}

static void send_some(struct live_session *session)
{
	long sent = session->is_gone ? 0 : pp_outbox_send(&session->outbox, session->fd);

	session->is_gone |= sent < 0;
	if (sent > 0)
		session->sent_ns = pp_now_ns();
	session->sink.is_congested =
		session->is_gone || pp_outbox_size(&session->outbox) >= buffer_size(session);
}

/* The rundown is not held to the limit: it is no larger than the catalog, and comes once. */
static void write_bytes(struct pp_sink *sink, const uint8_t *bytes, size_t size)
{
	struct live_session *session = (struct live_session *)sink;
	size_t most = session->state == DRAINING ? SIZE_MAX : buffer_size(session) + SPARE_SIZE;

	if (session->is_gone || session->has_overflowed)
		return;
	session->has_overflowed = pp_outbox_size(&session->outbox) > most ||
				  !pp_outbox_add(&session->outbox, bytes, size);
	if (session->state != STARTING)
		send_some(session);
}

static struct pp_record note_of(const char *text)
{
	return (struct pp_record){ .type = PP_RECORD_NOTE,
				   .time_ns = pp_now_ns(),
				   .note.text = pp_text_bytes(text) };
}

/* Samples are coded against earlier ones, so none can follow a dropped block. Other records can. */
static void add_overflow_ending(struct live_session *session)
{
	struct pp_record note =
		note_of("the capture ended early: its client fell too far behind in reading it");
	struct pp_record end = { .type = PP_RECORD_END,
				 .time_ns = pp_now_ns(),
				 .end.reason = PP_END_STOPPED };
	uint8_t block[256], *records = block + PP_BLOCK_HEADER_SIZE;
	uint8_t *after = pp_stream_put_record(pp_stream_put_record(records, &note), &end);

	pp_stream_seal_block(block, after - records);
	pp_outbox_add(&session->outbox, block, after - block);
}

static void end_stream(struct live_session *session, enum pp_end_reason reason)
{
	session->state = DRAINING;
	pp_demand_close(&session->sink, reason, 0);
	if (session->has_overflowed)
		add_overflow_ending(session);
	session->sent_ns = pp_now_ns();
}

static void release(struct live_session *session)
{
	pp_outbox_clear(&session->outbox);
	pp_sys(close, session->fd);
	session->state = FREE;
}

static void begin_stream(struct live_session *session)
{
	uint8_t reply[PP_IPC_SHORT_SIZE];

	if (pp_outbox_add(&session->outbox, reply,
			  pp_ipc_put_session(reply, PP_IPC_OK, session->id)) &&
	    pp_demand_open(&session->sink)) {

		session->state = RUNNING;
		return;
	}
	pp_outbox_clear(&session->outbox);
	pp_outbox_add(&session->outbox, reply, pp_ipc_put_error(reply, PP_IPC_FAILED));
	end_stream(session, PP_END_STOPPED);
}

/*
 * The stream begins in the next round. A paused process has not been reading what its runtime
 * compiled, and the rest of this round catches up, so that this code counts as older than the sink.
 */
bool pp_session_begin(int fd, const struct pp_session_request *request)
{
	FOR_EACH_SESSION(session) {
		if (session->state != FREE)
			continue;
		*session = (struct live_session){
			.sink = { .write = write_bytes,
				  .rate_hz = request->rate_hz,
				  .mode = request->mode,
				  .older_code = request->wants_rundown ? PP_OLDER_CODE_RUNDOWN
								       : PP_OLDER_CODE_NONE },
			.state = STARTING,
			.fd = fd,
			// So that an id from before an exec stops nothing after it.
			.id = pp_process.start_ns + ++session_count,
			.request = *request,
		};
		return true;
	}
	return false;
}

static void drain(struct live_session *session, uint64_t now_ns)
{
	send_some(session);
	if (session->is_gone || pp_outbox_size(&session->outbox) == 0 ||
	    now_ns >= session->sent_ns + drain_timeout_ns)
		release(session);
}

bool pp_session_stop(uint64_t id)
{
	FOR_EACH_SESSION(session) {
		if (session->state < RUNNING || session->id != id)
			continue;
		if (session->state == RUNNING)
			end_stream(session, PP_END_PIECE);
		drain(session, pp_now_ns());
		return true;
	}
	return false;
}

/* A client whose socket's file is gone asks for the end on the stream's own connection. */
static bool asks_to_stop(struct live_session *session)
{
	uint8_t bytes[4096];
	long size = pp_sys(read, session->fd, bytes, sizeof(bytes));
	struct pp_ipc_message request;
	uint64_t id;

	session->is_input_shut = size == 0;
	return size > 0 &&
	       pp_ipc_next_message((struct pp_bytes){ bytes, size }, &request) ==
		       PP_IPC_GOT_MESSAGE &&
	       request.command == PP_IPC_STOP_TRACING && pp_ipc_get_session(&request, &id) &&
	       id == session->id;
}

/* The events that a descriptor has, or gets within the time. */
static int wait_for(int fd, short events, uint64_t timeout_ns)
{
	struct pollfd request = { fd, events, 0 };
	struct timespec timeout = pp_timespec(timeout_ns);

	pp_sys(ppoll, &request, 1, &timeout);
	return request.revents;
}

static void serve_running(struct live_session *session)
{
	int events = wait_for(session->fd, session->is_input_shut ? 0 : POLLIN, 0);

	session->is_gone |= (events & (POLLHUP | POLLERR)) != 0;
	send_some(session);
	if (session->is_gone || session->has_overflowed) {
		session->sink.older_code = PP_OLDER_CODE_NONE;
		end_stream(session, PP_END_STOPPED);
	} else if (events & POLLIN && asks_to_stop(session)) {
		end_stream(session, PP_END_PIECE);
	}
}

void pp_sessions_poll(uint64_t now_ns)
{
	FOR_EACH_SESSION(session) {
		if (session->state == STARTING)
			begin_stream(session);
		if (session->state == RUNNING)
			serve_running(session);
		if (session->state == DRAINING)
			drain(session, now_ns);
	}
}

uint64_t pp_sessions_next_ns(void)
{
	uint64_t next_ns = PP_NEVER;

	FOR_EACH_SESSION(session) {
		if (session->state == STARTING)
			return pp_now_ns();
		if (session->state == DRAINING)
			next_ns = PP_MIN(next_ns, session->sent_ns + drain_timeout_ns);
	}
	return next_ns;
}

unsigned pp_sessions_count(void)
{
	unsigned count = 0;

	FOR_EACH_SESSION(session)
		count += session->state != FREE;
	return count;
}

/* The host is waiting, so all clients together get a second, and less if they do not read. */
static void send_the_rest(void)
{
	uint64_t start_ns = pp_now_ns(), active_ns = start_ns;

	for (uint64_t now_ns = start_ns; now_ns < PP_MIN(active_ns + detach_idle_timeout_ns,
							 start_ns + detach_total_timeout_ns);
	     now_ns = pp_now_ns()) {
		int slow_fd = -1;

		FOR_EACH_SESSION(session) {
			if (session->state < RUNNING)
				continue;
			send_some(session);
			active_ns = PP_MAX(active_ns, session->sent_ns);
			if (!session->is_gone && pp_outbox_size(&session->outbox) > 0)
				slow_fd = session->fd;
		}
		if (slow_fd < 0)
			return;
		wait_for(slow_fd, POLLOUT, PP_MS_NS);
	}
}

/* At an exec the streams are left as they are: either it fails, or its record is their end. */
void pp_sessions_detach(enum pp_detach_reason reason)
{
	FOR_EACH_SESSION(session) {
		if (session->state != RUNNING || reason == PP_DETACH_EXEC)
			continue;
		if (reason == PP_DETACH_SUSPEND && session->sink.stream) {
			struct pp_record note =
				note_of("the capture ended early: the program changed namespaces");

			pp_sink_put(&session->sink, &note);
		}
		end_stream(session, PP_END_STOPPED);
	}
	send_the_rest();
	FOR_EACH_SESSION(session) {
		if (session->state != FREE && reason != PP_DETACH_EXEC)
			release(session);
	}
}

void pp_sessions_after_fork(void)
{
	inherited_count = 0;
	FOR_EACH_SESSION(session) {
		if ((session->state == STARTING || session->state == RUNNING) &&
		    session->request.forks[0])
			inherited[inherited_count++] = session->request;
		session->state = FREE;
	}
}

/* Once the client has gone, anybody can take its socket's name, and must get nothing. */
static bool call_client(int fd, const char *digits)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *name = address.sun_path + 1;

	pp_format(name, sizeof(address.sun_path) - 1, PP_CONTROL_FORKS_PREFIX "%.*s",
		  PP_CONTROL_FORKS_NAME_DIGITS, digits);
	return pp_sys(connect, fd, &address, name + strlen(name) - (char *)&address) == 0 &&
	       pp_listener_admits(fd) && pp_listener_wake_on(fd) >= 0 &&
	       pp_sys(sendto, fd, digits + PP_CONTROL_FORKS_NAME_DIGITS,
		      PP_CONTROL_FORKS_KEY_DIGITS, MSG_NOSIGNAL, NULL,
		      0) == PP_CONTROL_FORKS_KEY_DIGITS;
}

/* The streams begin at once, since the child may not live to see a round. */
void pp_sessions_attach(void)
{
	if (inherited_count == 0)
		return;
	for (size_t i = 0; i < inherited_count; i++) {
		long fd = pp_sys(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

		if (fd >= 0 &&
		    !(call_client(fd, inherited[i].forks) && pp_session_begin(fd, &inherited[i])))
			pp_sys(close, fd);
	}
	inherited_count = 0;
	FOR_EACH_SESSION(session) {
		if (session->state != STARTING)
			continue;
		/* A rundown at each short child's exit would cost more than the child. */
		if (session->request.wants_rundown)
			session->sink.older_code = PP_OLDER_CODE_ON_DEMAND;
		begin_stream(session);
		send_some(session);
	}
}
