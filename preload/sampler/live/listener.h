/* The control socket as a file: its name, its owner and whom it lets in. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_LIVE_LISTENER_H
#define PP_PRELOAD_SAMPLER_LIVE_LISTENER_H

#include "preload/signal_safe/base/sys.h"

/* In the constructor: settle the folder. */
void pp_listener_start(void);

/* Create the socket. Returns its descriptor, which wakes the sampler, or a negative errno. */
long pp_listener_open(void);

/* Close the descriptor and remove the file. */
void pp_listener_close(int fd);

/* Give the socket to the user that the process is about to become, while it still has the right. */
void pp_listener_hand_over(uint32_t uid);

/* Once the user has changed: let clients that ask who is listening see that. */
void pp_listener_renew(int fd);

/* Whether the peer of this connection is the process's own user, or root. */
bool pp_listener_admits(int connection);

const char *pp_listener_folder(void);

#endif
