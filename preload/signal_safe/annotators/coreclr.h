/*
 * Marks each sample of a CoreCLR thread with what the runtime's own Thread structure says of it: in
 * managed code, in a native call, or held by the runtime. Async-signal-safe.
 *
 * The sampler says where each thread's structure is. That may be stale or wrong, so a sample
 * believes a structure only if it holds the sampled thread's id.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_CORECLR_H
#define PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_CORECLR_H

#include "format/common.h"
#include "format/dotnet/clr_contract.h"

/* From now on. `contract` has the structure's offsets, and must last. False for want of memory. */
bool pp_coreclr_annotator_enable(const struct pp_clr_contract *contract);

void pp_coreclr_annotator_set_thread(uint64_t tid, uint64_t structure_avma);

/* Whether a sample has found no structure for its thread since the last call. */
bool pp_coreclr_annotator_take_miss(void);

#endif
