/*
 * A thread's samples on their way to the sampler: one writer, one reader, no lock. A sample holds
 * only the frames that differ from the one before. Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_SAMPLE_BUFFER_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_SAMPLE_BUFFER_H

#include "preload/signal_safe/state/thread.h"

/*
 * For the thread itself, never twice at once. `shared` outermost frames equal those of the sample
 * that it stored before. If there is no room, the sample is counted as lost and the result is
 * false.
 */
bool pp_samples_store(struct pp_thread *thread, const struct pp_stream_sample *sample,
		      uint32_t shared);

/* Start to fetch where the next sample will go. */
void pp_samples_prefetch(struct pp_thread *thread);

typedef void pp_sample_fn(struct pp_thread *thread, const struct pp_stream_sample *sample,
			  uint32_t shared);

/* For the sampler: hand over what was stored, with whole stacks. Returns whether there was any. */
bool pp_samples_drain(struct pp_thread *thread, pp_sample_fn *take);

#endif
