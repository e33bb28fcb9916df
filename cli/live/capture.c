#include "cli/live/capture.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "analyze/base/units.h"
#include "cli/live/sockets.h"
#include "format/control/control.h"
#include "format/dotnet/clr_events.h"
#include "format/dotnet/nettrace_secrets.h"
#include "outside/proc/clock.h"

enum { START_TIMEOUT_MS = 15000, REDRAW_MS = 200 };

/* How long a process that was asked to stop may be silent. */
static const uint64_t stop_timeout_ns = UINT64_C(15000000000);

/* timeout(1) sends its signal twice. A person's second Ctrl-C comes later than this. */
static const uint64_t repeat_window_ns = 500000000;

static sigset_t stop_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	return signals;
}

void pp_live_capture_ask(struct pp_peer *peer, const struct pp_live_capture_request *request)
{
	uint8_t bytes[1024];
	struct pp_ipc_provider providers[PP_CLR_MOST_PROVIDERS + 2];
	struct pp_ipc_collect collect = { request->buffer_mb, PP_IPC_FORMAT_NETTRACE,
					  request->wants_rundown, true };
	g_autoptr(GString) arguments = g_string_new(NULL);
	size_t count = pp_clr_providers(PP_CLR_DEFAULT_KINDS, providers);

	providers[count++] = (struct pp_ipc_provider){ PP_CLR_SAMPLE_PROVIDER, 0,
						       PP_CLR_LEVEL_INFORMATION, NULL };
	if (request->rate_hz)
		g_string_append_printf(arguments, "rate=%u;", request->rate_hz);
	if (request->mode)
		g_string_append_printf(arguments, "mode=%s;", request->mode);
	if (request->forks)
		g_string_append_printf(arguments, "forks=%s;", request->forks);
	if (!pp_socket_is_dotnet(peer->path))
		providers[count++] =
			(struct pp_ipc_provider){ PP_CONTROL_PROVIDER, 0, PP_CLR_LEVEL_INFORMATION,
						  arguments->str };
	pp_peer_send(peer, bytes,
		     pp_ipc_put_collect(bytes, sizeof(bytes), PP_IPC_COLLECT_TRACING2, &collect,
					providers, count));
}

bool pp_live_capture_start(struct pp_live_capture *capture,
			   const struct pp_live_capture_request *request, GError **error)
{
	struct pp_peer *peer = capture->peer;
	sigset_t signals = stop_signals();
	struct pp_ipc_message reply;

	pp_live_capture_ask(peer, request);
	if (!pp_peer_receive(peer, START_TIMEOUT_MS, &reply, error))
		return false;
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (pp_ipc_get_session(&reply, &capture->session))
		return true;
	g_set_error(error, PP_PEER_ERROR, EPROTO, "the answer on %s names no session", peer->path);
	return false;
}

struct capture_transfer {
	struct pp_live_capture *capture;
	uint64_t duration_ns, start_ns;
	uint64_t stop_ns;     /* when we asked for the end, or 0 */
	uint64_t received_ns; /* when the process last sent anything */
	struct pp_peer *stopper;
	GByteArray *unwritten; /* what has come, but is not yet in the file */
	uint32_t nettrace_version;
	bool is_nettrace; /* it is still .NET's, in a framing that we know */
	bool is_over;
};

/* The reply is not awaited: .NET gives it only when the stream, rundown and all, has been read. */
static void ask_to_stop(struct capture_transfer *copy)
{
	struct pp_peer *peer = copy->capture->peer;
	uint8_t request[PP_IPC_SHORT_SIZE];

	copy->stop_ns = copy->received_ns = pp_monotonic_ns();
	copy->stopper = pp_peer_connect(peer->path, peer->who.pid, NULL);
	// If the socket's file is gone, preprof takes the request on the stream's own connection.
	pp_peer_send(copy->stopper ?: peer, request,
		     pp_ipc_put_session(request, PP_IPC_STOP_TRACING, copy->capture->session));
}

static void abandon(struct capture_transfer *copy)
{
	copy->capture->ending = PP_CAPTURE_ABANDONED;
	copy->is_over = true;
}

static void take_signal(struct capture_transfer *copy, int fd)
{
	struct signalfd_siginfo signal;

	if (read(fd, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (!copy->stop_ns)
		ask_to_stop(copy);
	else if (pp_monotonic_ns() - copy->stop_ns > repeat_window_ns)
		abandon(copy);
}

/* How much of what has come can be written. Of a .NET trace, whole blocks, which are masked. */
static size_t make_writable(struct capture_transfer *copy)
{
	size_t size = copy->unwritten->len;
	struct pp_cursor rest = pp_cursor_over(copy->unwritten->data, size);

	while (copy->is_nettrace) {
		struct pp_nettrace_block block;
		enum pp_nettrace_step step =
			pp_nettrace_take_block(&rest, copy->capture->bytes + size - rest.left,
					       &copy->nettrace_version, &block);

		if (step == PP_NETTRACE_NEEDS_MORE)
			return size - rest.left;
		copy->is_nettrace = step == PP_NETTRACE_GOT_BLOCK;
		if (copy->is_nettrace)
			pp_nettrace_mask_secrets(&block);
	}
	return size;
}

/* Returns errno if writing fails. */
static int take_bytes(struct capture_transfer *copy, int out)
{
	uint8_t bytes[64 << 10];
	ssize_t got = read(copy->capture->peer->fd, bytes, sizeof(bytes));

	if (got <= 0) {
		copy->capture->ending = copy->stop_ns ? PP_CAPTURE_STOPPED : PP_CAPTURE_ENDED;
		copy->is_over = true;
		return 0;
	}
	g_byte_array_append(copy->unwritten, bytes, got);
	size_t size = make_writable(copy);

	for (size_t done = 0; done < size;) {
		ssize_t written = write(out, copy->unwritten->data + done, size - done);

		if (written < 0)
			return errno;
		done += written;
		copy->capture->bytes += written;
	}
	g_byte_array_remove_range(copy->unwritten, 0, size);
	copy->received_ns = pp_monotonic_ns();
	return 0;
}

static void show_progress(const struct capture_transfer *copy)
{
	fprintf(stderr, "\r\033[K%.1f s", (double)copy->capture->elapsed_ns / 1e9);
	if (copy->duration_ns)
		fprintf(stderr, " of %.1f s", (double)copy->duration_ns / 1e9);
	fprintf(stderr, ", %s%s", pp_format_size(copy->capture->bytes).text,
		copy->stop_ns ? "; finishing (Ctrl-C gives up)" : "");
}

/* Stop or give up if it is time to. Returns the timeout for poll, in milliseconds. */
static int check_deadlines(struct capture_transfer *copy)
{
	uint64_t elapsed_ns = (copy->stop_ns ?: pp_monotonic_ns()) - copy->start_ns;

	copy->capture->elapsed_ns = elapsed_ns;
	if (copy->stop_ns && pp_monotonic_ns() - copy->received_ns > stop_timeout_ns)
		abandon(copy);
	if (copy->stop_ns || !copy->duration_ns)
		return REDRAW_MS;
	if (elapsed_ns < copy->duration_ns)
		return MIN(REDRAW_MS, (copy->duration_ns - elapsed_ns) / 1000000 + 1);
	ask_to_stop(copy);
	return REDRAW_MS;
}

bool pp_live_capture_copy(struct pp_live_capture *capture, uint64_t duration_ns, int out,
			  const char *path, GError **error)
{
	g_autoptr(GByteArray) unwritten = g_byte_array_new();
	struct capture_transfer copy = { .capture = capture,
					 .unwritten = unwritten,
					 .is_nettrace = pp_socket_is_dotnet(capture->peer->path),
					 .duration_ns = duration_ns,
					 .start_ns = pp_monotonic_ns() };
	sigset_t signals = stop_signals();
	struct pollfd fds[] = { { capture->peer->fd, POLLIN, 0 },
				{ signalfd(-1, &signals, SFD_CLOEXEC), POLLIN, 0 } };
	bool shows_progress = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	uint64_t drawn_ns = 0;
	int failure = 0;

	while (!copy.is_over && !failure) {
		poll(fds, G_N_ELEMENTS(fds), check_deadlines(&copy));
		if (fds[1].revents)
			take_signal(&copy, fds[1].fd);
		if (fds[0].revents)
			failure = take_bytes(&copy, out);
		if (shows_progress && pp_monotonic_ns() - drawn_ns >= REDRAW_MS * 1000000 / 2) {
			show_progress(&copy);
			drawn_ns = pp_monotonic_ns();
		}
	}
	capture->elapsed_ns = (copy.stop_ns ?: pp_monotonic_ns()) - copy.start_ns;
	if (shows_progress)
		fputs("\r\033[K", stderr);
	close(fds[1].fd);
	pp_peer_close(copy.stopper);
	if (failure)
		g_set_error(error, PP_PEER_ERROR, failure,
			    "cannot write %s: %s; it holds the first %s of the capture", path,
			    g_strerror(failure), pp_format_size(capture->bytes).text);
	return !failure;
}
