/*
 * From a recording to a profile. A pass is one step of that: it goes over the whole profile to
 * name, classify, stitch, hide or filter. pipeline.c has their order.
 */
#ifndef PP_ANALYZE_PASSES_PIPELINE_H
#define PP_ANALYZE_PASSES_PIPELINE_H

#include "analyze/model/load_options.h"
#include "analyze/model/profile.h"

/*
 * Run the passes. It takes over `recording`, which is finished, even when it fails. It fails if the
 * recording lacks what the measure is made from. A filter that cannot be understood is an error in
 * the domain G_OPTION_ERROR.
 */
struct pp_profile *pp_profile_build(struct pp_recording *recording,
				    const struct pp_load_options *options, GError **error);

/*
 * Another profile of the recording of `first`, which must outlive it, and must have kept what
 * the measure needs (see `frees_raw` and `all_measures`). The measure and the filters may differ.
 */
struct pp_profile *pp_profile_derive(const struct pp_profile *first,
				     const struct pp_load_options *options, GError **error);

/*
 * The same for another measure alone. NULL if the recording lacks that, if the filters do not suit
 * it, or if `first` was built without `all_measures`.
 */
struct pp_profile *pp_profile_for_measure(const struct pp_profile *first,
					  const struct pp_measure *measure);

#endif
