/* The variables that make a .NET runtime stream its events from its start. Context: the
 * constructor. */
#ifndef PP_PRELOAD_HOST_RUNTIMES_EVENTPIPE_SETUP_H
#define PP_PRELOAD_HOST_RUNTIMES_EVENTPIPE_SETUP_H

#include <stdint.h>

/* The enum pp_event_kind bits to ask for. None if the user traces the runtime already. */
unsigned pp_eventpipe_choose_kinds(void);

/* Have the events written to descriptor `fd` of the sampler. */
void pp_eventpipe_ask(unsigned kinds, int fd);

#endif
