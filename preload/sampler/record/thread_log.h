/*
 * Writing a thread to the sinks: its samples, names and end. Context: the sampler; it is tracked.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_THREAD_LOG_H
#define PP_PRELOAD_SAMPLER_RECORD_THREAD_LOG_H

#include "format/wall/account.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sink_set.h"
#include "preload/signal_safe/pure/tick_phases.h"
#include "preload/signal_safe/state/thread.h"

struct pp_thread_log {
	struct pp_stream_sample latest; /* its frames are in the thread's block */
	bool is_latest_drained; /* it is also the sample that was last read from the buffer */

	/* Of the samples that the thread took itself. The engines go by these. */
	uint64_t weight_ns;    /* their sum */
	uint64_t sampled_ns;   /* when it took the latest */
	uint64_t timer_gap_ns; /* the heaviest from its timer, since the engine last asked */
	uint64_t placed_ns;    /* its waits for a CPU, since wall mode last asked */
	struct pp_tick_phases phases;

	/* The sinks that have its THREAD record, its latest stack, and its open sample. */
	pp_sink_set_t known_to, latest_in, open_in;
	uint32_t resets;   /* pp_sink_resets when `latest_in` was set */
	uint64_t named_ns; /* when its name was last read */
	char name[PP_THREAD_NAME_SIZE];
	uint32_t whole_name_changes; /* the thread's, when its name was last written */
};

PP_DEFINE_THREAD_PART(struct pp_thread_log, pp_thread_log, record_part)

/* Write its THREAD record, unless the sink has it. */
void pp_log_introduce(struct pp_thread *thread, struct pp_sink *sink);

/* Write what the thread has stored. Returns whether there was any. */
bool pp_log_drain(struct pp_thread *thread);

/* Write a sample that the sampler made itself. */
void pp_log_sample(struct pp_thread *thread, const struct pp_stream_sample *sample);

/* The same, for time that passed at a stack that nobody saw. */
void pp_log_unseen(struct pp_thread *thread, enum pp_activity activity, uint64_t time_ns,
		   uint64_t weight_ns);

/* End its open sample, which has grown to a weight of `weight_ns`. */
void pp_log_end_sample(struct pp_thread *thread, uint64_t time_ns, uint64_t weight_ns,
		       struct pp_wall_ending ending);

/*
 * Read its name, unless that was done lately, and write it if it is new. PP_NEVER forces the read.
 */
void pp_log_name(struct pp_thread *thread, uint64_t now_ns);

void pp_log_end(struct pp_thread *thread, uint64_t time_ns);

#endif
