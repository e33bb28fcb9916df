/*
 * The knobs that make a .NET runtime stream its events, from its start, to the descriptor that
 * sampler/runtimes/eventpipe.c reads. Context: as for clr_knobs.h.
 */
#ifndef PP_PRELOAD_HOST_RUNTIMES_EVENTPIPE_SETUP_H
#define PP_PRELOAD_HOST_RUNTIMES_EVENTPIPE_SETUP_H

/* Before the sampler starts, which opens that descriptor if any events are wanted. */
void pp_eventpipe_choose_kinds(void);

/* Just before the runtime starts. */
void pp_eventpipe_lend_knobs(void);

#endif
