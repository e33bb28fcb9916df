/* The client's end of a control socket, preprof's or that of a .NET runtime. */
#ifndef PP_CLI_LIVE_PEER_H
#define PP_CLI_LIVE_PEER_H

#include <glib.h>
#include <sys/socket.h>

#include "format/control/ipc.h"

/* The codes of this domain are values of errno. */
#define PP_PEER_ERROR g_quark_from_static_string("pp-peer-error")

/* One connection, which carries one request. */
typedef struct pp_peer {
	int fd;
	char *path;
	struct ucred who; /* from SO_PEERCRED; the pid is 0 outside our pid namespace */
	uint8_t *reply;
} pp_peer;

/*
 * Connect to the socket at `path`, which may be of any length. "@NAME" is an abstract socket, and
 * "/proc/PID/ns/net@NAME" one in another network namespace. Unless we are root, fails with EPERM if
 * another user is listening; unless `pid` is 0, with ESRCH if another process is.
 */
struct pp_peer *pp_peer_connect(const char *path, pid_t pid, GError **error);
void pp_peer_close(struct pp_peer *peer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_peer, pp_peer_close)

/* A failure to send shows in the reply, since a server that refuses us may have closed already. */
void pp_peer_send(struct pp_peer *peer, const uint8_t *request, size_t size);

/*
 * Wait for the reply, and read nothing beyond it. It lasts as long as the peer. An error reply is
 * a failure, put into words.
 */
bool pp_peer_receive(struct pp_peer *peer, int timeout_ms, struct pp_ipc_message *reply,
		     GError **error);

#endif
