/* Stitching the samples that have their awaiting callers in them, as those of asyncio do. */
#ifndef PP_ANALYZE_PASSES_ASYNC_AWAITERS_H
#define PP_ANALYZE_PASSES_ASYNC_AWAITERS_H

#include "analyze/passes/async_image.h"

/* Returns whether the image has any. */
bool pp_async_stitch_awaiters(const struct pp_async_image *work);

#endif
