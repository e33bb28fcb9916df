#include "cli/live/capture_set.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "cli/base/run_folder.h"
#include "cli/base/unix_socket.h"
#include "cli/live/capture.h"
#include "cli/live/foreign_roots.h"
#include "cli/live/sockets.h"
#include "format/control/control.h"
#include "outside/proc/clock.h"

enum {
	BUFFER_MB = 64,
	EVENTS_AT_ONCE = 64,
	/* So that one busy process cannot keep the caller from its other work. */
	PASSES_AT_ONCE = 64,
	/*
	 * Anybody can connect to a listener. Past this many that have sent no key, one is dropped.
	 */
	MOST_STRANGERS = 256,
	/* How long all may be silent after the stop. A process that is stopped never answers. */
	SILENCE_MS = 2000,
};

struct set_capture {
	enum { AWAITS_KEY, AWAITS_REPLY, STREAMS } stage;
	struct pp_peer *peer;
	GByteArray *start; /* what has come of the key and the reply */
	uint64_t session;
	int file;
};

struct pp_capture_set {
	struct pp_capture_set_options options;
	char digits[PP_CONTROL_FORKS_DIGITS + 1]; /* empty if none could be drawn */
	int events;	       /* an epoll descriptor; a listener's data is NULL */
	GHashTable *listeners; /* descriptors, by network namespace */
	GHashTable *captures;
	GHashTable *by_pid; /* the latest of each process */
	GQueue strangers;   /* those that are AWAITS_KEY, oldest first */
	struct pp_foreign_roots *roots;
	bool is_stopping;
};

struct pp_capture_set *pp_capture_set_new(const struct pp_capture_set_options *options)
{
	struct pp_capture_set *set = g_new0(struct pp_capture_set, 1);

	set->options = *options;
	pp_draw_digits(set->digits, PP_CONTROL_FORKS_DIGITS);
	set->events = epoll_create1(EPOLL_CLOEXEC);
	set->listeners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	set->captures = g_hash_table_new(NULL, NULL);
	set->by_pid = g_hash_table_new(NULL, NULL);
	set->roots = pp_foreign_roots_new();
	return set;
}

bool pp_capture_set_has(const struct pp_capture_set *set, pid_t pid)
{
	return g_hash_table_contains(set->by_pid, GINT_TO_POINTER(pid));
}

static void watch(const struct pp_capture_set *set, int fd, struct set_capture *capture)
{
	epoll_ctl(set->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { capture } });
}

static void begin(struct pp_capture_set *set, struct pp_peer *peer, bool is_fork)
{
	struct set_capture *capture = g_new(struct set_capture, 1);

	*capture = (struct set_capture){ .stage = is_fork ? AWAITS_KEY : AWAITS_REPLY,
					 .peer = peer,
					 .start = g_byte_array_new(),
					 .file = -1 };
	if (is_fork)
		g_queue_push_tail(&set->strangers, capture);
	g_hash_table_add(set->captures, capture);
	g_hash_table_insert(set->by_pid, GINT_TO_POINTER(peer->who.pid), capture);
	watch(set, peer->fd, capture);
}

static void end(struct pp_capture_set *set, struct set_capture *capture)
{
	void *pid = GINT_TO_POINTER(capture->peer->who.pid);

	if (g_hash_table_lookup(set->by_pid, pid) == capture)
		g_hash_table_remove(set->by_pid, pid);
	if (capture->stage == AWAITS_KEY)
		g_queue_remove(&set->strangers, capture);
	g_hash_table_remove(set->captures, capture);
	if (capture->file >= 0)
		close(capture->file);
	epoll_ctl(set->events, EPOLL_CTL_DEL, capture->peer->fd, NULL);
	pp_peer_close(capture->peer);
	g_byte_array_unref(capture->start);
	g_free(capture);
}

static void ask_to_stop(const struct set_capture *capture)
{
	uint8_t request[PP_IPC_SHORT_SIZE];

	pp_peer_send(capture->peer, request,
		     pp_ipc_put_session(request, PP_IPC_STOP_TRACING, capture->session));
}

/* Returns false, for the capture to be ended. */
static bool fail(const struct pp_capture_set *set, const struct set_capture *capture, int code,
		 const char *what)
{
	g_autoptr(GError) error =
		g_error_new(PP_PEER_ERROR, code, "the capture of process %d %s: %s",
			    capture->peer->who.pid, what, g_strerror(code));

	set->options.on_failure(capture->peer->who.pid, error, set->options.context);
	return false;
}

static bool write_stream(const struct pp_capture_set *set, const struct set_capture *capture,
			 const uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(capture->file, bytes + done, size - done);

		if (written < 0)
			return fail(set, capture, errno, "could not be written whole");
		done += written;
	}
	return true;
}

/* It takes the same time wherever the keys differ. */
static bool take_key(struct pp_capture_set *set, struct set_capture *capture)
{
	volatile unsigned difference = 0;

	if (capture->start->len < PP_CONTROL_FORKS_KEY_DIGITS)
		return true;
	for (size_t i = 0; i < PP_CONTROL_FORKS_KEY_DIGITS; i++)
		difference |=
			capture->start->data[i] ^ set->digits[PP_CONTROL_FORKS_NAME_DIGITS + i];
	if (difference != 0)
		return false;
	g_byte_array_remove_range(capture->start, 0, PP_CONTROL_FORKS_KEY_DIGITS);
	g_queue_remove(&set->strangers, capture);
	capture->stage = AWAITS_REPLY;
	set->options.on_fork(capture->peer->who.pid, set->options.context);
	return true;
}

static bool take_reply(struct pp_capture_set *set, struct set_capture *capture)
{
	const struct ucred *who = &capture->peer->who;
	GByteArray *start = capture->start;
	struct pp_ipc_message reply;
	enum pp_ipc_step step =
		pp_ipc_next_message((struct pp_bytes){ start->data, start->len }, &reply);

	if (step == PP_IPC_NEEDS_MORE)
		return true;
	if (step != PP_IPC_GOT_MESSAGE || pp_ipc_get_error(&reply) ||
	    !pp_ipc_get_session(&reply, &capture->session))
		return fail(set, capture, ECONNREFUSED, "could not begin");
	capture->file = pp_run_create_piece(set->options.run, who->uid,
					    (struct pp_piece_id){ who->pid, pp_monotonic_ns(), 0 });
	if (capture->file < 0)
		return fail(set, capture, errno, "could not be written");
	capture->stage = STREAMS;
	if (set->is_stopping)
		ask_to_stop(capture);
	bool is_written =
		write_stream(set, capture, start->data + reply.size, start->len - reply.size);

	g_byte_array_unref(start);
	capture->start = g_byte_array_new();
	return is_written;
}

/* False once the capture is over. */
static bool take_bytes(struct pp_capture_set *set, struct set_capture *capture)
{
	uint8_t bytes[64 << 10];
	ssize_t got = recv(capture->peer->fd, bytes, sizeof(bytes), MSG_DONTWAIT);

	if (got <= 0)
		return got < 0 && errno == EAGAIN;
	if (capture->stage == STREAMS)
		return write_stream(set, capture, bytes, got);
	g_byte_array_append(capture->start, bytes, got);
	if (capture->stage == AWAITS_KEY && !take_key(set, capture))
		return false;
	return capture->stage == AWAITS_KEY || take_reply(set, capture);
}

static void accept_from(struct pp_capture_set *set, int listener)
{
	for (int count = 0, fd; count < SOMAXCONN && listener >= 0 &&
				(fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
	     count++) {
		struct pp_peer *peer = g_new0(struct pp_peer, 1);
		socklen_t size = sizeof(peer->who);

		peer->fd = fd;
		if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer->who, &size) != 0 ||
		    (geteuid() != 0 && peer->who.uid != geteuid())) {
			pp_peer_close(peer);
			continue;
		}
		begin(set, peer, true);
		if (set->strangers.length <= MOST_STRANGERS)
			continue;
		struct set_capture *oldest = g_queue_peek_head(&set->strangers);

		if (!take_bytes(set, oldest) || oldest->stage == AWAITS_KEY)
			end(set, oldest);
	}
}

static void accept_forks(struct pp_capture_set *set)
{
	GHashTableIter each;
	void *listener;

	for (g_hash_table_iter_init(&each, set->listeners);
	     g_hash_table_iter_next(&each, NULL, &listener);)
		accept_from(set, GPOINTER_TO_INT(listener));
}

/* Whether the children of this process can reach us. An abstract name holds in one namespace. */
static bool listen_beside(struct pp_capture_set *set, pid_t pid)
{
	g_autofree char *space = pp_socket_namespace_of(pid);
	g_autofree char *key = (space ? g_file_read_link(space, NULL) : NULL) ?: g_strdup("");
	void *known;

	if (g_hash_table_lookup_extended(set->listeners, key, NULL, &known))
		return GPOINTER_TO_INT(known) >= 0;
	g_autofree char *name = g_strdup_printf(PP_CONTROL_FORKS_PREFIX "%.*s",
						PP_CONTROL_FORKS_NAME_DIGITS, set->digits);
	int listener = *set->digits ? pp_listen_abstract(pp_socket_make(space), name) : -1;

	g_hash_table_insert(set->listeners, g_steal_pointer(&key), GINT_TO_POINTER(listener));
	if (listener >= 0)
		watch(set, listener, NULL);
	return listener >= 0;
}

bool pp_capture_set_add(struct pp_capture_set *set, pid_t pid)
{
	const struct pp_settings *settings = &set->options.settings;

	accept_forks(set);
	if (pp_capture_set_has(set, pid))
		return true;
	g_autoptr(pp_peer) peer = pp_socket_try_process(pid, settings->socket_dir);

	/*
	 * A forked child calls us before it makes its own socket, so it cannot be captured twice.
	 */
	accept_forks(set);
	if (!peer || pp_capture_set_has(set, pid))
		return pp_capture_set_has(set, pid);
	if (set->options.keeps_binaries)
		pp_foreign_roots_note(set->roots, pid);
	pp_live_capture_ask(peer, &(struct pp_live_capture_request){
					  .rate_hz = settings->rate_hz,
					  .mode = pp_mode_name(settings->mode),
					  .buffer_mb = BUFFER_MB,
					  .wants_rundown = true,
					  .forks = listen_beside(set, pid) ? set->digits : NULL,
				  });
	begin(set, g_steal_pointer(&peer), false);
	return true;
}

/* False if nothing came. */
static bool take_events(struct pp_capture_set *set, int timeout_ms)
{
	struct epoll_event events[EVENTS_AT_ONCE];
	int count = epoll_wait(set->events, events, EVENTS_AT_ONCE, timeout_ms);
	bool has_callers = false;

	for (int i = 0; i < count; i++) {
		struct set_capture *capture = events[i].data.ptr;

		has_callers |= !capture;
		if (capture && !take_bytes(set, capture))
			end(set, capture);
	}
	/* Last, since it may end a capture that is among the events. */
	if (has_callers)
		accept_forks(set);
	return count > 0;
}

void pp_capture_set_poll(struct pp_capture_set *set)
{
	for (int pass = 0; pass < PASSES_AT_ONCE && take_events(set, 0); pass++)
		continue;
}

static void close_listener(G_GNUC_UNUSED void *key, void *listener, G_GNUC_UNUSED void *context)
{
	if (GPOINTER_TO_INT(listener) >= 0)
		close(GPOINTER_TO_INT(listener));
}

void pp_capture_set_stop(struct pp_capture_set *set)
{
	GHashTableIter each;
	void *capture;

	accept_forks(set);
	g_hash_table_foreach(set->listeners, close_listener, NULL);
	g_hash_table_remove_all(set->listeners);
	for (g_hash_table_iter_init(&each, set->captures);
	     g_hash_table_iter_next(&each, &capture, NULL);)
		if (((struct set_capture *)capture)->stage == STREAMS)
			ask_to_stop(capture);
	set->is_stopping = true;
}

void pp_capture_set_finish(struct pp_capture_set *set)
{
	enum { LONGEST_US = 30 * G_USEC_PER_SEC };
	int64_t deadline_us = g_get_monotonic_time() + LONGEST_US;

	while (g_hash_table_size(set->captures) > 0 && g_get_monotonic_time() < deadline_us &&
	       take_events(set, SILENCE_MS))
		continue;
	g_autoptr(GList) left = g_hash_table_get_keys(set->captures);

	for (const GList *item = left; item; item = item->next) {
		struct set_capture *capture = item->data;

		if (capture->stage != AWAITS_KEY)
			fail(set, capture, ETIMEDOUT,
			     "was not finished, as when a process is stopped");
		end(set, capture);
	}
	pp_foreign_roots_finish(set->roots, set->options.run);
	close(set->events);
	g_hash_table_unref(set->listeners);
	g_hash_table_unref(set->captures);
	g_hash_table_unref(set->by_pid);
	g_free(set);
}
