/* The collections and pauses of one image, from whichever runtime, charged to each other. */
#ifndef PP_ANALYZE_RUNTIMES_GC_LOG_H
#define PP_ANALYZE_RUNTIMES_GC_LOG_H

#include "analyze/runtimes/event_selection.h"
#include "analyze/stats/gc_stats.h"

/*
 * Fill two empty arrays with all of the source's collections and pauses, by start. What the filters
 * chose of the other events goes into the tallies of `stats`, which also keeps the strings.
 */
void pp_gc_log_read(const struct pp_event_source *source, GArray *collections, GArray *pauses,
		    struct pp_gc_stats *stats);

/* Set each collection's CPU time from the image's samples, if those are of CPU time. */
void pp_gc_log_charge_cpu(const struct pp_image *image, GArray *collections);

int pp_collections_compare(const void *a, const void *b);
int pp_gc_pauses_compare(const void *a, const void *b);

/* A collection of which nothing is known yet. */
struct pp_collection pp_collection_unknown(const struct pp_event_source *source, uint64_t start_ns);

/* The entry for this heap, which is added in order if need be. NULL for an absurd number. */
struct pp_gc_heap *pp_gc_heap_in(GArray **heaps, uint32_t number);

#endif
