/* What the async pass hands to the code for each family of tasks: the samples of one image. */
#ifndef PP_ANALYZE_PASSES_ASYNC_IMAGE_H
#define PP_ANALYZE_PASSES_ASYNC_IMAGE_H

#include "analyze/model/profile.h"
#include "analyze/runtimes/async_names.h"

struct pp_async_image {
	struct pp_profile *profile;
	const struct pp_image *image;
	GPtrArray *samples;   /* struct pp_sample, in time order */
	const uint8_t *roles; /* enum pp_async_role, for each function of those samples */
};

#endif
