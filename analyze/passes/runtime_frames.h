/* The pass over the frames of language runtimes themselves. */
#ifndef PP_ANALYZE_PASSES_RUNTIME_FRAMES_H
#define PP_ANALYZE_PASSES_RUNTIME_FRAMES_H

#include "analyze/model/profile.h"

/*
 * Mark an interpreter's own frames as hidden where its scripts' functions have names, and where
 * they have none drop the advice on its symbols. Label the unnamed stubs of runtimes.
 */
void pp_mark_runtime_frames(struct pp_profile *profile);

#endif
