/*
 * Logical stacks for the tasks of preprof.h, whose boundaries are annotation frames in the samples.
 */
#ifndef PP_ANALYZE_PASSES_ASYNC_API_H
#define PP_ANALYZE_PASSES_ASYNC_API_H

#include "analyze/passes/async_image.h"

/* Stitch the samples that ran in such tasks. Returns whether the image describes any task. */
bool pp_async_stitch_api(const struct pp_async_image *work);

#endif
