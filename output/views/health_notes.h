/* A profile's health in sentences, for analyze/stats/health.c. */
#ifndef PP_OUTPUT_VIEWS_HEALTH_NOTES_H
#define PP_OUTPUT_VIEWS_HEALTH_NOTES_H

#include "analyze/stats/health.h"

/* Fill in `sentences` and `serious` from the rest. */
void pp_health_describe(struct pp_health *health, const struct pp_profile *profile);

#endif
