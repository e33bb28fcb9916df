/*
 * A site stands for all the blocks that one thread allocated with one stack, while that stack's
 * addresses had one meaning. A profile of the heap has a sample for each site, not for each block.
 */
#ifndef PP_ANALYZE_HEAP_SITES_H
#define PP_ANALYZE_HEAP_SITES_H

#include "analyze/heap/replay.h"

/* Which blocks are meant, for a range of time. */
enum pp_heap_scope {
	PP_HEAP_IN_RANGE, /* those that were allocated in it */
	PP_HEAP_AT_END,	  /* those that were not freed at its end */
	PP_HEAP_AT_PEAK,  /* those that were held when the heap was largest in it */
	PP_HEAP_SCOPES,
};

struct pp_heap_site {
	struct pp_heap_amount amounts[PP_HEAP_SCOPES];
	double variance; /* that sampling gives what was allocated, in the profile's unit */
	uint32_t thread; /* of the profile */
	uint32_t stack;	 /* of the finished profile; PP_EMPTY_STACK if the filters leave it out */
};

struct pp_heap_sites {
	GArray *all; /* struct pp_heap_site */

	/* Private. */
	const GArray *sources;
	struct site_finder *finders; /* by source */
};

/* `sources` must outlive the sites. */
void pp_heap_sites_init(struct pp_heap_sites *sites, const GArray *sources);
void pp_heap_sites_clear(struct pp_heap_sites *sites);

/* The index of a block's site, which is added if need be. It uses the block's `note`. */
uint32_t pp_heap_sites_find(struct pp_heap_sites *sites, struct pp_heap_block *block);

static inline struct pp_heap_site *pp_heap_site(const struct pp_heap_sites *sites, uint32_t index)
{
	return &g_array_index(sites->all, struct pp_heap_site, index);
}

/* A new array with an unnamed sample for each site of a source, with no weight yet. */
GArray *pp_heap_sites_samples(const struct pp_heap_sites *sites, uint32_t source);

#endif
