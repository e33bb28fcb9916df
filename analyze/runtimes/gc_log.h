/*
 * The collections and pauses of one image, from whichever runtime, with each pause charged to the
 * collections that caused it.
 */
#ifndef PP_ANALYZE_RUNTIMES_GC_LOG_H
#define PP_ANALYZE_RUNTIMES_GC_LOG_H

#include "analyze/runtimes/event_selection.h"
#include "analyze/runtimes/gc_events.h"

/*
 * Fill two empty arrays with all of the image's collections and pauses, by start, whatever is
 * selected, and with their CPU time if the image has samples of that. The selected ones of the
 * other GC events go into `tallies`.
 */
void pp_gc_log_read(const struct pp_event_selection *selection, GArray *collections, GArray *pauses,
		    struct pp_gc_tallies *tallies);

/* Every pause that one image's runtimes announced: a new array of struct pp_gc_pause, by start. */
GArray *pp_gc_pauses_of(const struct pp_image *image);

#endif
