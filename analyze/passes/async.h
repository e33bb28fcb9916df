/*
 * The pass that makes logical stacks, in which an async task stands under the tasks that await it.
 */
#ifndef PP_ANALYZE_PASSES_ASYNC_H
#define PP_ANALYZE_PASSES_ASYNC_H

#include "analyze/model/load_options.h"
#include "analyze/model/profile.h"

/*
 * Stitch, mark plumbing as hidden, and show state machines as their methods. It needs the
 * annotation frames, and it drops frames that tell a sample's state, so it runs after the states
 * pass and before hiding.
 */
void pp_async_apply(struct pp_profile *profile, const struct pp_load_options *options);

#endif
