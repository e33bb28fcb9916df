/*
 * Opening, pausing and closing sinks, and making the sampling plan follow what they ask for: the
 * process is sampled while any sink wants it, at the highest rate wanted. Before each change, all
 * that was sampled so far goes to the sinks as they were.
 *
 * Context: the sampler, in a job or in a component's attach, poll or detach.
 */
#ifndef PP_PRELOAD_SAMPLER_DEMAND_DEMAND_H
#define PP_PRELOAD_SAMPLER_DEMAND_DEMAND_H

#include "preload/sampler/record/sink.h"

/* False if there is no room. */
bool pp_demand_open(struct pp_sink *sink);

void pp_demand_set_paused(struct pp_sink *sink, bool is_paused);

/*
 * Does nothing to a sink that is closed. The plan stays until pp_demand_apply, so that a piece
 * which follows at once finds the timers running.
 */
void pp_demand_close(struct pp_sink *sink, enum pp_end_reason reason, int wait_status);

/* Make the plan and the stated settings follow the sinks that are open. If they do, a no-op. */
void pp_demand_apply(void);

/* While suspended, no thread has a trigger, whatever the sinks ask for. */
void pp_demand_suspend(bool is_suspended);

#endif
