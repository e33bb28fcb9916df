/* What the chosen processes allocated and held in a profile's range of time, by site. */
#ifndef PP_ANALYZE_HEAP_USAGE_H
#define PP_ANALYZE_HEAP_USAGE_H

#include "analyze/heap/sites.h"

/* A held block whose weight is an estimate. */
struct pp_heap_estimate {
	uint64_t identity; /* see pp_heap_block_identity */
	double variance;
	uint32_t site;
};

struct pp_heap_usage {
	enum pp_heap_scope scope; /* that the profile's samples weigh */
	enum pp_unit unit;	  /* bytes or a count */
	GArray *sources;	  /* struct pp_heap_source */

	/*
	 * If the profile was loaded with `all_measures`, every block up to the end of the range has
	 * a site, and the sites have all their amounts. Otherwise they have only that of `scope`.
	 */
	struct pp_heap_sites sites;
	GArray *estimates; /* struct pp_heap_estimate; none for PP_HEAP_IN_RANGE */

	uint64_t steps;	     /* of a replay, to the end of the range */
	uint64_t peak_ns;    /* when the heap was largest, by the profile's clock */
	uint64_t peak_bytes; /* its size then, whatever the filters of stacks and threads */
	uint64_t least_interval_bytes, greatest_interval_bytes;

	GHashTable *by_image; /* private */
};

/* Processes, threads and the range must have been chosen. */
struct pp_heap_usage *pp_heap_usage_create(const struct pp_profile *profile,
					   enum pp_heap_scope scope);
void pp_heap_usage_destroy(struct pp_heap_usage *usage);

/* The index of an image among the sources, or PP_NONE. */
uint32_t pp_heap_usage_source(const struct pp_heap_usage *usage, const struct pp_image *image);

/* The sum over the sites that the filters keep. */
struct pp_heap_amount pp_heap_usage_total(const struct pp_heap_usage *usage,
					  enum pp_heap_scope scope);

/* NULL unless the profile is of the heap. */
static inline struct pp_heap_usage *pp_heap_usage_of(const struct pp_profile *profile)
{
	return profile->measure->is_of_heap ? profile->measured : NULL;
}

#endif
