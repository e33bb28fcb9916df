/*
 * Finding control sockets, preprof's and those of .NET runtimes.
 *
 * A name is only a hint at who listens: it has the process id of some pid namespace, anyone could
 * have made it, and it outlasts a killed process. Connecting gives the truth.
 */
#ifndef PP_CLI_LIVE_SOCKETS_H
#define PP_CLI_LIVE_SOCKETS_H

#include "cli/live/peer.h"

/* Whether the last part of `path` is a runtime's name for its socket. */
bool pp_socket_is_dotnet(const char *path);

/*
 * The paths of all sockets, preprof's first. If `folder`, $PREPROF_SOCKET_DIR or $TMPDIR names a
 * folder, they are those in the named folders or named after them; else, or with `everywhere`, all
 * that we can reach.
 */
GPtrArray *pp_sockets_list(const char *folder, bool everywhere);

/* pp_peer_connect, which also removes a socket of preprof's that a dead process left. */
struct pp_peer *pp_socket_connect(const char *path, pid_t pid, GError **error);

/* Connect to a process, wherever its socket is: to preprof if that is in it, else to .NET. */
struct pp_peer *pp_socket_connect_process(pid_t pid, const char *folder, GError **error);

/* The same for preprof's socket alone, with no waiting for one that has yet to be made. */
struct pp_peer *pp_socket_try_process(pid_t pid, const char *folder);

/* The path of the process's network namespace, or NULL if that is ours. */
char *pp_socket_namespace_of(pid_t pid);

/* Remove the socket's file that a killed process left in `folder`, which may be NULL. */
void pp_sockets_clear_after(pid_t pid, const char *folder);

#endif
