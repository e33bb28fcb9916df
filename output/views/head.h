/* What a profile is of, and how far it can be trusted: the head of every report, and `info`. */
#ifndef PP_OUTPUT_VIEWS_HEAD_H
#define PP_OUTPUT_VIEWS_HEAD_H

#include "analyze/stats/health.h"
#include "output/base/json.h"
#include "output/base/text.h"

/* A few lines on what was sampled, then the health's sentences. */
void pp_print_head(const struct pp_profile *profile, const struct pp_health *health,
		   const struct pp_terminal *terminal);

/*
 * The same at more length, a fact to a line. `heap` is NULL, or a profile of the recording's heap
 * that was built with `all_measures`.
 */
void pp_print_info(const struct pp_profile *profile, const struct pp_health *health,
		   const struct pp_profile *heap, const struct pp_terminal *terminal);

/* Each of those as a new object. */
json_t *pp_info_json(const struct pp_profile *profile, const struct pp_health *health,
		     const struct pp_profile *heap);
json_t *pp_head_json(const struct pp_profile *profile, const struct pp_health *health);

/* Set "samples", "weight" with its unit, and the parts of each. */
void pp_json_set_split(json_t *object, const struct pp_sample_kind *kind,
		       const struct pp_split *split);

#endif
