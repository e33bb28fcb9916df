/* Stream sockets in the abstract namespace, which has no files and no rights. */
#ifndef PP_CLI_BASE_UNIX_SOCKET_H
#define PP_CLI_BASE_UNIX_SOCKET_H

#include <stdbool.h>
#include <stddef.h>

/* Random hexadecimal digits, for a name or a key. No NUL is added. */
bool pp_draw_digits(char *digits, size_t count);

/* A socket in the network namespace with this path, or for NULL in ours; or a negative errno. */
int pp_socket_make(const char *space);

/*
 * Takes `fd`, which may be an error. Returns a descriptor above those of the standard streams,
 * which does not block; or -1.
 */
int pp_listen_abstract(int fd, const char *name);

#endif
