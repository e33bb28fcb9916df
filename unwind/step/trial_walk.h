/*
 * Trying out a guess at a frame, by walking on from it. The walker's `new_frames` must be NULL
 * meanwhile. Async-signal-safe.
 */
#ifndef PP_UNWIND_STEP_TRIAL_WALK_H
#define PP_UNWIND_STEP_TRIAL_WALK_H

#include "unwind/step/walker.h"

/* Replace a frame by its caller. */
enum pp_step pp_trial_step(struct pp_walker *walker, struct pp_unwind_frame *frame);

struct pp_trial_walk {
	bool is_consistent; /* it reached the root, and no call on the way contradicts it */
	bool is_recursive;  /* it came to `function` */
	unsigned depth;
	uint64_t root_sp;
};

/* Gives a frame its fp, as pp_fp_search does. */
typedef bool pp_fp_finder(struct pp_walker *walker, struct pp_unwind_frame *frame);

/* With no `find_fp`, it fails at a frame whose rule needs an fp that is not known. */
struct pp_trial_walk pp_trial_walk(struct pp_walker *walker,
				   const struct pp_function_bounds *function,
				   struct pp_unwind_frame frame, pp_fp_finder *find_fp);

#endif
