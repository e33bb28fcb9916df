/* Wall mode's time off the CPU, seen from outside. Context: the sampler, unless said otherwise. */
#ifndef PP_PRELOAD_SAMPLER_WALL_WALL_H
#define PP_PRELOAD_SAMPLER_WALL_WALL_H

#include "preload/signal_safe/state/thread.h"

/* Look at the threads that are due. Returns when the next one is. */
uint64_t pp_wall_look(uint64_t now_ns);

/* Account for a watched thread up to `end_ns`, and leave none of its samples open. */
void pp_wall_flush(struct pp_thread *thread, uint64_t end_ns);

/* Stop accounting for a watched thread, and close its descriptors. */
void pp_wall_forget(struct pp_thread *thread);

/* From any thread: this one has begun, woken or ended. */
void pp_wall_look_soon(const struct pp_thread *thread);

/* Look at every thread anew. */
void pp_wall_restart(void);

#endif
