/*
 * The control socket's address, its owner and whom it lets in. Context: the sampler.
 *
 * It is in the abstract namespace, where it vanishes with the process and holds no file system. It
 * has a file only in PREPROF_SOCKET_DIR, or within a user namespace, in the run's folder.
 */
#ifndef PP_PRELOAD_SAMPLER_LIVE_LISTENER_H
#define PP_PRELOAD_SAMPLER_LIVE_LISTENER_H

#include "format/common.h"

/* Let input on `fd`, or room for output, wake the sampler. Makes it non-blocking. 0 or -errno. */
long pp_listener_wake_on(int fd);

/* Create the socket. Returns its descriptor, which wakes the sampler, or a negative errno. */
long pp_listener_open(void);

/* Close the descriptor and remove the file, if there is one. */
void pp_listener_close(int fd);

/* Forget the parent's socket. */
void pp_listener_after_fork(void);

/* Give the socket to the user that the process is about to become, while it still has the right. */
void pp_listener_hand_over(uint32_t uid);

/* If the user has changed, listen again, which renews what clients get from SO_PEERCRED. */
void pp_listener_follow_user(int fd);

/* Whether the peer of this connection is the process's own user, or root. */
bool pp_listener_admits(int connection);

#endif
