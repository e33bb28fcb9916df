/*
 * When a stop would do harm that cannot be undone, because it is done to another task than the one
 * that is held. Both cases come of the thread's children:
 *
 * - The kernel discards an ignored SIGCHLD only while the child's parent has no tracer. Else it
 *   wakes another thread for it, whose wait may end in EINTR, or whose transfer comes out short.
 * - LeakSanitizer and crash reporters make a child that traces its parent, and fail if it cannot.
 */
#ifndef PP_OUTSIDE_SAMPLING_STOP_HAZARDS_H
#define PP_OUTSIDE_SAMPLING_STOP_HAZARDS_H

#include "outside/sampling/model.h"

/* Set the thread's `is_unsafe_to_stop`. Call it just before a stop is asked for. */
void pp_stop_hazards_assess(struct pp_outside_thread *thread, uint64_t now_ns);

#endif
