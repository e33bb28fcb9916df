/* The collections of a concurrent collector that reports only its pauses, each with its cycle. */
#ifndef PP_ANALYZE_RUNTIMES_GC_CYCLES_H
#define PP_ANALYZE_RUNTIMES_GC_CYCLES_H

#include "analyze/runtimes/event_selection.h"
#include "analyze/runtimes/gc_events.h"

/*
 * Add a background collection for each cycle that the image's `pauses`, which are by start, name.
 * It lasts from its first pause until its last one ends, or until the last sample of the work that
 * the collector's threads did after that.
 */
void pp_gc_cycles_add(const struct pp_event_selection *selection, const GArray *pauses,
		      GArray *collections);

#endif
