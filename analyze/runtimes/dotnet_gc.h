/* Collections, pauses and their details, from the .NET runtime's events. */
#ifndef PP_ANALYZE_RUNTIMES_DOTNET_GC_H
#define PP_ANALYZE_RUNTIMES_DOTNET_GC_H

#include "analyze/runtimes/event_selection.h"
#include "analyze/runtimes/gc_events.h"

/*
 * Append all of the image's collections and pauses to the two arrays, with no pause charged to a
 * collection yet. The selected ones of the other GC events go into `tallies`.
 */
void pp_dotnet_add_gc(const struct pp_event_selection *selection, GArray *collections,
		      GArray *pauses, struct pp_gc_tallies *tallies);

#endif
