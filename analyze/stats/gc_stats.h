/*
 * What garbage collection cost, for the processes and the time that a profile's filters chose.
 *
 * Every int64_t may be PP_UNKNOWN. Times of day are on the profile's clock. Strings are never NULL
 * and live as long as the statistics, which must not outlive their profile.
 */
#ifndef PP_ANALYZE_STATS_GC_STATS_H
#define PP_ANALYZE_STATS_GC_STATS_H

#include "analyze/base/tally.h"
#include "analyze/model/profile.h"

/* One of the heaps of a collection. A server collector has a thread for each. */
struct pp_gc_heap {
	uint32_t number;
	int64_t mark_ns, marked_bytes;
	int64_t join_ns; /* waiting for the other heaps' threads */
};

struct pp_collection {
	uint32_t process;
	uint32_t tid; /* the thread that did the work or led it, or 0 */
	enum pp_collection_type type;
	const char *reason; /* or "" */
	uint64_t start_ns;
	int64_t number, generation;
	int64_t duration_ns;
	int64_t pause_ns;   /* for how long it held the program, in all of its pauses */
	int64_t suspend_ns; /* the part of that spent waiting for threads to stop */
	int64_t cpu_ns;	    /* an estimate from samples */
	int64_t heap_after_bytes, promoted_bytes, allocated_bytes;
	int64_t pinned_objects;
	GArray *heaps; /* struct pp_gc_heap, or NULL */
};

/* A time in which a process's managed threads were all held. */
struct pp_gc_pause {
	uint32_t process;
	uint32_t tid;
	uint64_t start_ns, end_ns;
	int64_t suspend_ns;
};

struct pp_gc_totals {
	int64_t generation; /* in `generations` only */
	int64_t collections, pause_ns, max_pause_ns, duration_ns, cpu_ns, promoted_bytes;
};

struct pp_gc_stats {
	GArray *collections; /* struct pp_collection, by start */
	GArray *pauses;	     /* struct pp_gc_pause, by start */

	struct pp_gc_totals all; /* its pause times are of `pauses` */
	GArray *generations;	 /* struct pp_gc_totals, youngest first */
	GArray *heaps;		 /* struct pp_gc_heap: sums over all collections */
	int64_t pause_p50_ns, pause_p90_ns, pause_p99_ns;
	int64_t max_heap_bytes, allocated_bytes;
	uint64_t elapsed_ns; /* observed, added up over the processes that report collections */
	uint32_t processes;  /* how many those are */

	/* Each is empty unless its events were recorded. */
	struct pp_tally allocated; /* by type: samples and the bytes that they stand for */
	struct pp_tally finalized; /* by type */
	struct pp_tally pinned;	   /* by type, counted in each collection that found it pinned */
	struct pp_tally roots;	   /* marking, by the kind of root */
	struct pp_tally waits;	   /* allocations held up by a background collection, by reason */

	bool lacks_details; /* a .NET process is known not to have been asked for all of those */
	uint64_t lost_events;
	GStringChunk *texts; /* private */
};

struct pp_gc_stats *pp_gc_stats_create(const struct pp_profile *profile);
void pp_gc_stats_destroy(struct pp_gc_stats *stats);
typedef struct pp_gc_stats pp_gc_stats;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_gc_stats, pp_gc_stats_destroy)

/* Every pause of one image, whatever the filters: struct pp_gc_pause, by start. */
GArray *pp_gc_pauses_of(const struct pp_image *image);

/* "blocking", "background" or "foreground". */
const char *pp_collection_type_name(enum pp_collection_type type);

#endif
