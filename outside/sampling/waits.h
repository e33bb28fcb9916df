/* Wall mode from outside: a thread's time off the CPU, from /proc. Nothing here wakes it. */
#ifndef PP_OUTSIDE_SAMPLING_WAITS_H
#define PP_OUTSIDE_SAMPLING_WAITS_H

#include "outside/sampling/model.h"

/* Its state and then its clocks have just been read. Returns the gap to the next look. */
uint64_t pp_waits_look(struct pp_outside_thread *thread, bool is_running, uint64_t now_ns);

/* Write all that is pending, and end its open sample. The next look begins anew. */
void pp_waits_flush(struct pp_outside_thread *thread, uint64_t time_ns);

/* For a snapshot: write one sample of its wait, unless it turns out to be running. */
void pp_waits_snap(struct pp_outside_thread *thread, uint64_t now_ns);

#endif
