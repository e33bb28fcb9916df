/* What the head of a report says of the heap. Sentences are added to an array that frees them. */
#ifndef PP_OUTPUT_VIEWS_HEAP_NOTES_H
#define PP_OUTPUT_VIEWS_HEAP_NOTES_H

#include "analyze/stats/health.h"
#include "output/base/json.h"

/* For a profile of the heap: what is missing from it. */
void pp_describe_heap_losses(GPtrArray *sentences, const struct pp_profile *profile,
			     const struct pp_health *health);

/* How to read a profile of the heap; for any other, that the recording has the heap too. */
void pp_describe_heap(GPtrArray *sentences, const struct pp_profile *profile);

/* For a profile of the heap: "one in 524 kB", or "every allocation". Free with g_free. */
char *pp_heap_describe_interval(const struct pp_profile *profile);

/* For a profile of the heap: its interval, losses and the totals that it has. */
json_t *pp_heap_json(const struct pp_profile *profile, const struct pp_health *health);

#endif
