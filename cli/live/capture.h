/* One capture, from the client's side: start it, copy its stream, stop it. */
#ifndef PP_CLI_LIVE_CAPTURE_H
#define PP_CLI_LIVE_CAPTURE_H

#include "cli/live/peer.h"

struct pp_live_capture_request {
	uint32_t rate_hz; /* or 0 for the process's own */
	const char *mode; /* "cpu" or "wall"; or NULL for the process's own */
	uint32_t buffer_mb;
	bool wants_rundown;
	const char *forks; /* the digits of format/control/control.h; or NULL */
};

/* Only send the request. */
void pp_live_capture_ask(struct pp_peer *peer, const struct pp_live_capture_request *request);

enum pp_live_capture_ending {
	PP_CAPTURE_STOPPED,   /* as we asked */
	PP_CAPTURE_ENDED,     /* by the process, before we asked */
	PP_CAPTURE_ABANDONED, /* the process did not finish it, or the user would not wait */
};

struct pp_live_capture {
	struct pp_peer *peer; /* borrowed */
	uint64_t session;
	uint64_t bytes, elapsed_ns;
	enum pp_live_capture_ending ending;
};

/*
 * Ask `capture->peer` to start. The request suits preprof and .NET alike. From here on, SIGINT,
 * SIGTERM and SIGHUP stop the capture instead of this process.
 */
bool pp_live_capture_start(struct pp_live_capture *capture,
			   const struct pp_live_capture_request *request, GError **error);

/*
 * Copy the stream to `out` until it ends, and stop it after `duration_ns` unless that is 0. Shows
 * progress on a terminal. Fails only if `out`, known to the user as `path`, cannot be written.
 */
bool pp_live_capture_copy(struct pp_live_capture *capture, uint64_t duration_ns, int out,
			  const char *path, GError **error);

#endif
