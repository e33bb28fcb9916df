/*
 * Collections of a runtime that does not announce them, from what samples saw of its collector.
 * One that a sample landed in gets an estimated time. The others are only counted.
 */
#ifndef PP_ANALYZE_RUNTIMES_SAMPLED_GC_H
#define PP_ANALYZE_RUNTIMES_SAMPLED_GC_H

#include "analyze/runtimes/event_selection.h"
#include "analyze/runtimes/gc_events.h"

/* Append the image's collections that were seen, and tally the selected ones of the rest. */
void pp_sampled_gc_add(const struct pp_event_selection *selection, GArray *collections,
		       struct pp_gc_tallies *tallies);

#endif
