/* A thread's samples on their way from its handler to the sinks. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_SAMPLE_BUFFER_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_SAMPLE_BUFFER_H

#include "preload/signal_safe/state/thread.h"

/*
 * In the handler. `shared` outermost frames equal those of the sample that it stored before.
 * If there is no room, the sample is counted as lost and the result is false.
 */
bool pp_samples_store(struct pp_thread *thread, const struct pp_stream_sample *sample,
		      uint32_t shared);

/* In the handler: start to fetch where the next sample will go. */
void pp_samples_prefetch(struct pp_thread *thread);

/* On the sampler: write what the thread has stored. Returns whether there was any. */
bool pp_samples_drain(struct pp_thread *thread);

/* On the sampler: write a sample that it made itself. It becomes the thread's latest. */
void pp_samples_write(struct pp_thread *thread, const struct pp_stream_sample *sample);

/* The same, for time that passed at a stack that nobody saw. */
void pp_samples_write_unseen(struct pp_thread *thread, enum pp_activity activity, uint64_t time_ns,
			     uint64_t weight_ns);

#endif
