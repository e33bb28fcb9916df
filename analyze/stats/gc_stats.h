/*
 * What garbage collection cost, for the processes and the time that a profile's filters chose. What
 * overlaps that time is counted and listed whole, but sums of time have only the part within it.
 *
 * Every int64_t may be PP_UNKNOWN. Times of day are on the profile's clock. Strings are never NULL
 * and live as long as the statistics, which must not outlive their profile.
 */
#ifndef PP_ANALYZE_STATS_GC_STATS_H
#define PP_ANALYZE_STATS_GC_STATS_H

#include "analyze/model/profile.h"
#include "analyze/runtimes/gc_events.h"

struct pp_gc_totals {
	int64_t generation; /* in `generations` only */
	int64_t collections, pause_ns, max_pause_ns, duration_ns, cpu_ns, promoted_bytes;
};

struct pp_observed_time {
	uint32_t process;
	uint64_t start_ns, end_ns;
};

struct pp_gc_stats {
	GArray *collections; /* struct pp_collection, by start */
	GArray *pauses;	     /* struct pp_gc_pause, by start */
	GArray *observed;    /* struct pp_observed_time: what `elapsed_ns` adds up */

	struct pp_gc_totals all; /* its pause times are of `pauses` */
	GArray *generations;	 /* struct pp_gc_totals, youngest first */
	GArray *heaps;		 /* struct pp_gc_heap: sums over all collections */
	int64_t pause_p50_ns, pause_p90_ns, pause_p99_ns;
	/*
	 * Some times are from samples, which miss most short collections. Then the totals are
	 * estimates, and the percentiles unknown. `untimed` are in the counts, and in no array.
	 */
	bool is_estimated;
	int64_t untimed;
	int64_t max_heap_bytes, allocated_bytes;
	uint64_t elapsed_ns; /* observed, added up over the processes that report collections */
	uint32_t processes;  /* how many those are */

	struct pp_gc_tallies tallies;
	bool lacks_details; /* a .NET process is known not to have been asked for all of those */
	uint64_t lost_events;
};

struct pp_gc_stats *pp_gc_stats_create(const struct pp_profile *profile);
void pp_gc_stats_destroy(struct pp_gc_stats *stats);
typedef struct pp_gc_stats pp_gc_stats;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_gc_stats, pp_gc_stats_destroy)

#endif
