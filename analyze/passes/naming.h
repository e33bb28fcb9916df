/* The pass that symbolizes: stacks of addresses become stacks of named frames. */
#ifndef PP_ANALYZE_PASSES_NAMING_H
#define PP_ANALYZE_PASSES_NAMING_H

#include "analyze/model/load_options.h"
#include "analyze/model/profile.h"

/* Give the profile the samples of the selected threads, with their stacks named. */
void pp_name_samples(struct pp_profile *profile, const struct pp_load_options *options);

#endif
