/* The pass that makes logical stacks, and its sources of tasks. */
#ifndef PP_ANALYZE_PASSES_ASYNC_H
#define PP_ANALYZE_PASSES_ASYNC_H

#include "analyze/input/load.h"
#include "analyze/runtimes/async_names.h"

/*
 * Stitch, mark plumbing as hidden, and show state machines as their methods. It needs annotations,
 * and drops frames that tell a sample's state, so it runs between states and hiding.
 */
void pp_async_apply(struct pp_profile *profile, const struct pp_load_options *options);

/* One image's share of the work. */
struct pp_async_work {
	struct pp_profile *profile;
	const struct pp_image *image;
	GPtrArray *samples;   /* struct pp_sample, in time order */
	const uint8_t *roles; /* enum pp_async_role, for each function of those samples */
};

/* Each stitches the samples in its kind of task, and returns whether the image describes any. */
bool pp_async_stitch_api(const struct pp_async_work *work);
bool pp_async_stitch_dotnet(const struct pp_async_work *work);

#endif
