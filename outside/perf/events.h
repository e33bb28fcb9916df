/*
 * The perf events that are opened on one process: a clock of CPU time for each of its threads on
 * each CPU. The kernel hands them on to every thread and child that those start. They signal
 * nobody, and go when we do.
 */
#ifndef PP_OUTSIDE_PERF_EVENTS_H
#define PP_OUTSIDE_PERF_EVENTS_H

#include "outside/perf/rings.h"

struct pp_perf_events;

/*
 * For the pid_t in `tids`. With `at_exec` they start at the next exec. System time is sampled too
 * where the kernel allows that. NULL, with errno, if a thread that lives cannot have them.
 */
struct pp_perf_events *pp_perf_events_open(const struct pp_perf_rings *rings, const GArray *tids,
					   uint64_t period_ns, bool at_exec);

/* They are closed with the last reference. Both take NULL. */
struct pp_perf_events *pp_perf_events_ref(struct pp_perf_events *events);
void pp_perf_events_unref(struct pp_perf_events *events);

/* Whether there is more than one reference. */
bool pp_perf_events_are_shared(const struct pp_perf_events *events);

/*
 * A thread that starts while they are being opened may get two sets. This tells them apart: it is
 * the same for all events of one set, and 0 for an event that is not among these.
 */
uint64_t pp_perf_events_set_of(const struct pp_perf_events *events, uint64_t event_id);

/* For the threads that they were opened on, and for those that start from now on. */
void pp_perf_events_set_period(struct pp_perf_events *events, uint64_t period_ns);

#endif
