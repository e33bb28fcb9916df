/*
 * Where recordings go: the file on disk, and live captures. Each sink gets a whole stream of its
 * own. The process is sampled while any sink asks for it, at the highest rate asked for.
 * Context: the sampler thread. Sinks are opened, changed and closed from a service's attach, poll
 * or detach, or from a job; never from `take`. A forked child starts with none.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_SINK_H
#define PP_PRELOAD_SAMPLER_RECORD_SINK_H

#include "format/stream/encode.h"

enum { PP_MAX_SINKS = 16 };

struct pp_thread;

struct pp_sink {
	/* Gets the stream's header, then whole blocks. */
	void (*take)(struct pp_sink *sink, const uint8_t *bytes, size_t size);
	uint32_t piece;
	/* Call pp_scan_flush before changing these three, and pp_sink_update after. */
	uint32_t rate_hz;
	enum pp_mode mode;
	bool is_paused;
	bool is_congested; /* while the owner has it set, samples are dropped and counted */

	unsigned index;		     /* while it is open: its own number below PP_MAX_SINKS */
	struct pp_sink_state *state; /* private; NULL while closed */
};

/* Write the header, PROCESS and SETTINGS, and tell the services. False if there is no room. */
bool pp_sink_open(struct pp_sink *sink);
void pp_sink_update(struct pp_sink *sink);

/* Add a record to this sink alone. */
void pp_sink_put(struct pp_sink *sink, const struct pp_record *record);

/* Write the samples that are still held, let the services add theirs, and write END. */
void pp_sink_close(struct pp_sink *sink, enum pp_end_reason reason, int wait_status);

/* Add a record to every sink, and show it to the services. Quicker than the queue of events. */
void pp_sinks_put(const struct pp_record *record);

/* The rest is for the sampler's own loop. `shared` frames equal the thread's previous sample's. */
void pp_sinks_put_sample(struct pp_thread *thread, const struct pp_stream_sample *sample,
			 uint32_t shared);
void pp_sinks_end_sample(struct pp_thread *thread, uint64_t time_ns, uint64_t weight_ns);
void pp_sinks_rename_thread(struct pp_thread *thread);
void pp_sinks_end_thread(struct pp_thread *thread, uint64_t time_ns);
void pp_sinks_put_progress(bool is_last);
void pp_sinks_replan(void);
void pp_sinks_close(enum pp_end_reason reason, int wait_status);
void pp_sinks_flush(void);
void pp_sinks_after_fork(void);

#endif
