/* A profile's health in sentences, for analyze/health.c. */
#ifndef PP_ANALYZE_HEALTH_WORDS_H
#define PP_ANALYZE_HEALTH_WORDS_H

#include "analyze/health.h"

/* Fill in `sentences` and `serious` from the rest. */
void pp_health_describe(struct pp_health *health, const struct pp_profile *profile);

#endif
