/*
 * Seeing a call that a stop has cut short to its end. The thread stays our tracee, and makes
 * further calls for the remainder. A signal ends the whole as it would have ended the one call.
 */
#ifndef PP_OUTSIDE_STOP_COMPLETION_H
#define PP_OUTSIDE_STOP_COMPLETION_H

#include "outside/arch/arch.h"

/* NULL if the call that the stopped thread is returning from needs none. */
struct pp_completion *pp_completion_new(const struct pp_tracee *tracee);
void pp_completion_free(struct pp_completion *completion);

/* The thread as it was at that stop. */
const struct pp_tracee *pp_completion_home(const struct pp_completion *completion);

/*
 * Act on each of the thread's stops from that one on; `stop` is waitid's si_status. On true it has
 * been resumed. On false the caller detaches it, with `*signal`, which starts as the signal that
 * it has stopped for, or 0.
 *
 * If `is_leaving`, we have interrupted the thread, and it is set to finish by itself.
 */
bool pp_completion_step(struct pp_completion *completion, int stop, bool is_leaving, int *signal);

#endif
