#include "preload/sampler/live/session.h"

#include <poll.h>
#include <sys/socket.h>
#include <time.h>

#include "format/control/control.h"
#include "format/control/ipc.h"
#include "preload/host/start/run.h"
#include "preload/sampler/live/outbox.h"
#include "preload/sampler/record/catalog.h"
#include "preload/signal_safe/pure/text.h"

/* What a full buffer still takes of the records that samples depend on, such as names. */
enum { SPARE_SIZE = 16 << 20 };

/* How long a client may read nothing once its capture has stopped, and once the host waits. */
static const uint64_t drain_timeout_ns = 30 * PP_SECOND_NS;
static const uint64_t last_silence_ns = 200 * PP_MS_NS, last_timeout_ns = PP_SECOND_NS;

struct capture {
	struct pp_sink sink;
	enum { FREE, STARTING, RUNNING, DRAINING } state;
	int fd;
	uint64_t session;
	struct pp_session_request wish;
	struct pp_outbox outbox;
	uint64_t sent_ns; /* when the client last took anything, or the capture stopped */
	bool is_gone;	  /* the client */
	bool is_mute;	  /* it has shut down its own direction */
	bool has_overflowed;
};

static struct capture captures[PP_CONTROL_MAX_CAPTURES];
static uint64_t sessions;

#define FOR_EACH_CAPTURE(each)                                                                     \
	for (struct capture * (each) = captures; (each) < captures + PP_COUNT_OF(captures);        \
	     (each)++)

static size_t buffer_size(const struct capture *capture)
{
	return (size_t)capture->wish.buffer_mb << 20;
}

static void send_some(struct capture *capture)
{
	long sent = capture->is_gone ? 0 : pp_outbox_send(&capture->outbox, capture->fd);

	capture->is_gone |= sent < 0;
	if (sent > 0)
		capture->sent_ns = pp_now_ns();
	capture->sink.is_congested =
		capture->is_gone || pp_outbox_size(&capture->outbox) >= buffer_size(capture);
}

/* The rundown is not held to the limit: it is no larger than the ledger, and comes once. */
static void take(struct pp_sink *sink, const uint8_t *bytes, size_t size)
{
	struct capture *capture = (struct capture *)sink;
	size_t most = capture->state == DRAINING ? SIZE_MAX : buffer_size(capture) + SPARE_SIZE;

	if (capture->is_gone || capture->has_overflowed)
		return;
	capture->has_overflowed = pp_outbox_size(&capture->outbox) > most ||
				  !pp_outbox_add(&capture->outbox, bytes, size);
	if (capture->state != STARTING)
		send_some(capture);
}

static struct pp_record note_of(const char *text)
{
	return (struct pp_record){ .type = PP_RECORD_NOTE,
				   .time_ns = pp_now_ns(),
				   .note.text = pp_text_bytes(text) };
}

/* No block of the sink's can follow one that was dropped, but one with no samples can. */
static void add_last_words(struct capture *capture)
{
	struct pp_record note =
		note_of("the capture ended early: its client fell too far behind in reading it");
	struct pp_record end = { .type = PP_RECORD_END,
				 .time_ns = pp_now_ns(),
				 .end.reason = PP_END_STOPPED };
	uint8_t block[256], *records = block + PP_BLOCK_HEADER_SIZE;
	uint8_t *after = pp_stream_put_record(pp_stream_put_record(records, &note), &end);

	pp_stream_seal_block(block, after - records);
	pp_outbox_add(&capture->outbox, block, after - block);
}

static void end_stream(struct capture *capture, enum pp_end_reason reason)
{
	capture->state = DRAINING;
	if (capture->sink.state)
		pp_sink_close(&capture->sink, reason, 0);
	if (capture->has_overflowed)
		add_last_words(capture);
	capture->sent_ns = pp_now_ns();
}

static void release(struct capture *capture)
{
	pp_outbox_clear(&capture->outbox);
	pp_sys(SYS_close, capture->fd);
	capture->state = FREE;
}

static void begin_stream(struct capture *capture)
{
	uint8_t reply[PP_IPC_SHORT_SIZE];

	if (pp_outbox_add(&capture->outbox, reply,
			  pp_ipc_put_session(reply, PP_IPC_OK, capture->session)) &&
	    pp_sink_open(&capture->sink)) {
		pp_ledger_choose_rundown(&capture->sink, capture->wish.wants_rundown);
		capture->state = RUNNING;
		return;
	}
	pp_outbox_clear(&capture->outbox);
	pp_outbox_add(&capture->outbox, reply, pp_ipc_put_error(reply, PP_IPC_FAILED));
	end_stream(capture, PP_END_STOPPED);
}

/*
 * The stream waits for the next pass. A paused process has not been reading what its runtime
 * compiled, and this pass catches up: that code is older than the capture.
 */
bool pp_session_begin(int fd, const struct pp_session_request *wish)
{
	FOR_EACH_CAPTURE(capture) {
		if (capture->state != FREE)
			continue;
		*capture = (struct capture){
			.sink = { .take = take, .rate_hz = wish->rate_hz, .mode = wish->mode },
			.state = STARTING,
			.fd = fd,
			// So that an id from before an exec stops nothing after it.
			.session = pp_process.start_ns + ++sessions,
			.wish = *wish,
		};
		return true;
	}
	return false;
}

static void drain(struct capture *capture, uint64_t now_ns)
{
	send_some(capture);
	if (capture->is_gone || pp_outbox_size(&capture->outbox) == 0 ||
	    now_ns >= capture->sent_ns + drain_timeout_ns)
		release(capture);
}

bool pp_session_stop(uint64_t session)
{
	FOR_EACH_CAPTURE(capture) {
		if (capture->state < RUNNING || capture->session != session)
			continue;
		if (capture->state == RUNNING)
			end_stream(capture, PP_END_PIECE);
		drain(capture, pp_now_ns());
		return true;
	}
	return false;
}

/* A client whose socket's file is gone asks for the end on the stream's own connection. */
static bool asks_to_stop(struct capture *capture)
{
	uint8_t bytes[4096];
	long size = pp_sys(SYS_read, capture->fd, bytes, sizeof(bytes));
	struct pp_ipc_message request;
	uint64_t session;

	capture->is_mute = size == 0;
	return size > 0 &&
	       pp_ipc_next_message((struct pp_bytes){ bytes, size }, &request) ==
		       PP_IPC_GOT_MESSAGE &&
	       request.command == PP_IPC_STOP_TRACING && pp_ipc_get_session(&request, &session) &&
	       session == capture->session;
}

/* The events that a descriptor has, or gets within the time. */
static int wait_for(int fd, short events, uint64_t timeout_ns)
{
	struct pollfd request = { fd, events, 0 };
	struct timespec timeout = { timeout_ns / PP_SECOND_NS, timeout_ns % PP_SECOND_NS };

	pp_sys(SYS_ppoll, &request, 1, &timeout);
	return request.revents;
}

static void tend(struct capture *capture)
{
	int events = wait_for(capture->fd, capture->is_mute ? 0 : POLLIN, 0);

	capture->is_gone |= (events & (POLLHUP | POLLERR)) != 0;
	send_some(capture);
	if (capture->is_gone || capture->has_overflowed) {
		pp_ledger_choose_rundown(&capture->sink, false);
		end_stream(capture, PP_END_STOPPED);
	} else if (events & POLLIN && asks_to_stop(capture)) {
		end_stream(capture, PP_END_PIECE);
	}
}

void pp_sessions_poll(uint64_t now_ns)
{
	FOR_EACH_CAPTURE(capture) {
		if (capture->state == STARTING)
			begin_stream(capture);
		if (capture->state == RUNNING)
			tend(capture);
		if (capture->state == DRAINING)
			drain(capture, now_ns);
	}
}

uint64_t pp_sessions_next_ns(void)
{
	uint64_t next_ns = PP_NEVER;

	FOR_EACH_CAPTURE(capture) {
		if (capture->state == STARTING)
			return pp_now_ns();
		if (capture->state == DRAINING)
			next_ns = PP_MIN(next_ns, capture->sent_ns + drain_timeout_ns);
	}
	return next_ns;
}

unsigned pp_sessions_count(void)
{
	unsigned count = 0;

	FOR_EACH_CAPTURE(capture)
		count += capture->state != FREE;
	return count;
}

/* The host is waiting, so all clients together get a second, and less if they do not read. */
static void hand_over_the_rest(void)
{
	uint64_t start_ns = pp_now_ns(), active_ns = start_ns;

	for (uint64_t now_ns = start_ns;
	     now_ns < PP_MIN(active_ns + last_silence_ns, start_ns + last_timeout_ns);
	     now_ns = pp_now_ns()) {
		int slow_fd = -1;

		FOR_EACH_CAPTURE(capture) {
			if (capture->state < RUNNING)
				continue;
			send_some(capture);
			active_ns = PP_MAX(active_ns, capture->sent_ns);
			if (!capture->is_gone && pp_outbox_size(&capture->outbox) > 0)
				slow_fd = capture->fd;
		}
		if (slow_fd < 0)
			return;
		wait_for(slow_fd, POLLOUT, PP_MS_NS);
	}
}

/* At an exec the streams are left as they are: either it fails, or its record is their end. */
void pp_sessions_detach(enum pp_detach_reason reason)
{
	FOR_EACH_CAPTURE(capture) {
		if (capture->state != RUNNING || reason == PP_DETACH_EXEC)
			continue;
		if (reason == PP_DETACH_SUSPEND && capture->sink.state) {
			struct pp_record note =
				note_of("the capture ended early: the program changed namespaces");

			pp_sink_put(&capture->sink, &note);
		}
		end_stream(capture, PP_END_STOPPED);
	}
	hand_over_the_rest();
	FOR_EACH_CAPTURE(capture) {
		if (capture->state != FREE && reason != PP_DETACH_EXEC)
			release(capture);
	}
}

void pp_sessions_after_fork(void)
{
	FOR_EACH_CAPTURE(capture)
		capture->state = FREE;
}
