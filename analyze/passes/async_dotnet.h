/*
 * Logical stacks for .NET's tasks. Events say which tasks a thread was running, and frame names say
 * where on its stack each begins. Such a boundary gets a task only if the two agree.
 */
#ifndef PP_ANALYZE_PASSES_ASYNC_DOTNET_H
#define PP_ANALYZE_PASSES_ASYNC_DOTNET_H

#include "analyze/passes/async_image.h"

/* Stitch the samples that ran in such tasks. Returns whether the image describes any task. */
bool pp_async_stitch_dotnet(const struct pp_async_image *work);

#endif
