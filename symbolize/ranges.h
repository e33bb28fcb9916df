/* A set of ranges, which may nest, that is filled once and then searched. */
#ifndef PP_SYMBOLIZE_RANGES_H
#define PP_SYMBOLIZE_RANGES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pp_svma_range {
	uint64_t start, end;
	uint32_t value;
	uint32_t outer_distance; /* in the sorted array, back to the enclosing range; or 0 */
};

/* All zero is an empty set. */
struct pp_ranges {
	GArray *all;
	bool sorted;
};

/* Empty ranges are dropped. Of equal ranges, the one with the highest value is innermost. */
void pp_ranges_add(struct pp_ranges *ranges, uint64_t start, uint64_t end, uint32_t value);
void pp_ranges_clear(struct pp_ranges *ranges);

/* What these return is NULL if there is no such range, and valid until the next addition. */

/* The range that starts last at or before `point`, whether or not it reaches it. */
const struct pp_svma_range *pp_ranges_before(struct pp_ranges *ranges, uint64_t point);
/* The innermost range that holds `point`. */
const struct pp_svma_range *pp_ranges_find(struct pp_ranges *ranges, uint64_t point);
/* The next range outwards from `range` that holds `point`. */
const struct pp_svma_range *pp_range_outer(const struct pp_svma_range *range, uint64_t point);

#endif
