/*
 * Logical stacks from the chains of awaiting methods that .NET 11 records at each resumption
 * (analyze/runtimes/dotnet_resumptions.h). A chain is used only if it has the method that the
 * stack shows to have been resumed.
 */
#ifndef PP_ANALYZE_PASSES_ASYNC_DOTNET_CHAINS_H
#define PP_ANALYZE_PASSES_ASYNC_DOTNET_CHAINS_H

#include "analyze/passes/async_image.h"
#include "format/readers/nettrace.h"

/*
 * `times_ns` has, for each of the samples, when its stack was seen, on the clock of `trace`.
 * Samples that no chain fits are left as they are. Returns whether there is any chain.
 */
bool pp_async_stitch_dotnet_chains(const struct pp_async_image *work,
				   const struct pp_nettrace *trace, const uint64_t *times_ns);

#endif
