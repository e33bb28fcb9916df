/* The pass over the frames of language runtimes themselves. */
#ifndef PP_ANALYZE_PASSES_RUNTIME_FRAMES_H
#define PP_ANALYZE_PASSES_RUNTIME_FRAMES_H

#include "analyze/model/profile.h"

/*
 * Mark CPython's own frames as hidden where Python functions have names, label the unnamed stubs of
 * .NET and Mono, and add advice for each runtime that was sampled but named none of its code.
 */
void pp_mark_runtime_frames(struct pp_profile *profile);

#endif
