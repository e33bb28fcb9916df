/*
 * Giving each thread the trigger that the plan calls for: a timer on its CPU clock, and perhaps a
 * perf event as well. CPU time that passes with neither is written as unseen.
 * Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_ENGINES_ENGINE_H
#define PP_PRELOAD_SAMPLER_ENGINES_ENGINE_H

#include "preload/signal_safe/state/thread.h"

/* Whether pp_engine_update has anything to do. The thread need not be tracked. */
bool pp_engine_needs_update(const struct pp_thread *thread);

/* For a tracked thread: follow the plan, choose the engine, and write the unsampled time. */
void pp_engine_update(struct pp_thread *thread, uint64_t now_ns);

/*
 * Read the CPU clocks of a few threads with no recent sample, in turn, to find any that no tick
 * meets.
 */
void pp_engine_find_missed(uint64_t now_ns);

/* When the thread or the recording ends: write the CPU time that no signal came for. */
void pp_engine_write_missed(struct pp_thread *thread, uint64_t end_ns);

/* Stop a tracked thread's trigger. The next pp_engine_update starts one again. */
void pp_engine_stop(struct pp_thread *thread);

#endif
