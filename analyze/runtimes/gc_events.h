/*
 * Garbage collections and their pauses, in terms that suit every runtime. Every int64_t may be
 * PP_UNKNOWN, and times are times of day.
 */
#ifndef PP_ANALYZE_RUNTIMES_GC_EVENTS_H
#define PP_ANALYZE_RUNTIMES_GC_EVENTS_H

#include "analyze/base/tally.h"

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
	bool is_estimated;  /* its times are from samples, and so right to about a period */
	const char *reason; /* or "" */
	uint64_t start_ns;
	int64_t number, generation;
	int64_t duration_ns;
	int64_t pause_ns;   /* for how long it held the program, in all of its pauses */
	int64_t suspend_ns; /* the part of that spent waiting for threads to stop */
	int64_t cpu_ns;	    /* an estimate from samples */
	int64_t chosen_duration_ns, chosen_pause_ns, chosen_cpu_ns; /* within the selected range */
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
	uint64_t cycle; /* as struct pp_pause_record has it */
};

/* Collections that no sample landed in, and the time of the sample that counted them. */
struct pp_untimed_collections {
	uint32_t process, generation;
	uint64_t time_ns, count;
};

/* The details that are only counted, by name. Each is empty unless its events were recorded. */
struct pp_gc_tallies {
	struct pp_tally allocated; /* by type: samples and the bytes that they stand for */
	struct pp_tally finalized; /* by type */
	struct pp_tally pinned;	   /* by type, counted in each collection that found it pinned */
	struct pp_tally roots;	   /* marking, by the kind of root */
	struct pp_tally waits;	   /* allocations held up by a background collection, by reason */
	/* By generation: collections that are only counted, since no sample landed in them. */
	int64_t untimed[PP_GENERATIONS];
	GArray *untimed_log; /* struct pp_untimed_collections: what those add up */
	GStringChunk *texts; /* holds the collections' reasons */
};

void pp_gc_tallies_init(struct pp_gc_tallies *tallies);
void pp_gc_tallies_clear(struct pp_gc_tallies *tallies);
void pp_gc_tallies_sort(struct pp_gc_tallies *tallies);

/* An empty array of struct pp_collection, which frees its entries' `heaps`. */
GArray *pp_collections_create(void);

/* A collection of which nothing else is known yet. */
struct pp_collection pp_collection_unknown(uint32_t process, uint64_t start_ns);

/* Count a sample of the collection's work. `is_chosen` says that it is in the selected range. */
void pp_collection_add_cpu(struct pp_collection *collection, uint64_t weight_ns, bool is_chosen);

/* "blocking", "background" or "foreground". */
const char *pp_collection_type_name(enum pp_collection_type type);

/* The entry for this heap, which is added in order if need be. NULL for an absurd number. */
struct pp_gc_heap *pp_gc_heap_in(GArray **heaps, uint32_t number);

/* Both order by start. */
int pp_collections_compare(const void *a, const void *b);
int pp_gc_pauses_compare(const void *a, const void *b);

#endif
