/*
 * One stream of the recording format, on its way to the file on disk or to a live capture. This
 * encodes and buffers it; its owner does the writing. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_SINK_H
#define PP_PRELOAD_SAMPLER_RECORD_SINK_H

#include "format/common.h"
#include "format/stream/records.h"

/* What a sink gets of the JIT code that is older than it. */
enum pp_older_code {
	PP_OLDER_CODE_ON_DEMAND, /* each function when a sample first meets it */
	PP_OLDER_CODE_RUNDOWN,	 /* that, and at its end all the rest, less the machine code */
	PP_OLDER_CODE_NONE,
};

/* The owner fills it in, and opens and closes it through sampler/demand/. */
struct pp_sink {
	/* Gets the stream's header, then whole blocks. It must not open or close any sink. */
	void (*write)(struct pp_sink *sink, const uint8_t *bytes, size_t size);
	uint32_t piece;
	uint32_t rate_hz;
	enum pp_mode mode;
	enum pp_older_code older_code;
	bool is_paused;
	bool is_congested; /* while the owner has it set, samples are dropped and counted */

	unsigned index;		       /* while it is open: its own number below PP_MAX_SINKS */
	struct pp_sink_stream *stream; /* private; NULL while closed */
};

/* Begin the stream with its header and PROCESS. False for want of memory. */
bool pp_sink_begin(struct pp_sink *sink);

/* Finish it with PROGRESS and END, and flush it. */
void pp_sink_end(struct pp_sink *sink, enum pp_end_reason reason, int wait_status);

void pp_sink_put(struct pp_sink *sink, const struct pp_record *record);

/* `shared` outermost frames are those of the thread's previous sample. */
void pp_sink_put_sample(struct pp_sink *sink, const struct pp_stream_sample *sample,
			uint32_t shared);

/* Samples and time that this sink alone has lost. They are written with its next PROGRESS. */
void pp_sink_count_lost(struct pp_sink *sink, uint64_t samples, uint64_t time_ns);

/* Write SETTINGS if they have changed. The process is sampled at `rate_hz`, for any sink's sake. */
void pp_sink_put_settings(struct pp_sink *sink, uint32_t rate_hz);

/* Write PROGRESS, unless it would say nothing new and `is_last` is false; and at times a RESET. */
void pp_sink_put_progress(struct pp_sink *sink, bool is_last);

/* How many RESETs all sinks have had. After one, no thread's previous sample can be shared. */
extern uint32_t pp_sink_resets;

/* Hand the owner all that is buffered. */
void pp_sink_flush(struct pp_sink *sink);

#endif
