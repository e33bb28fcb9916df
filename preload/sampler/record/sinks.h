/*
 * The sinks that are open. Each gets a whole stream of its own. They only say what sampling they
 * want; sampler/demand/ acts on that. Context: the sampler. A forked child starts with none.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_SINKS_H
#define PP_PRELOAD_SAMPLER_RECORD_SINKS_H

#include "preload/sampler/record/sink.h"

#define PP_FOR_EACH_SINK(sink)                                                                     \
	for (struct pp_sink * (sink) = pp_sinks_from(0); (sink);                                   \
	     (sink) = pp_sinks_from((sink)->index + 1))

/* The open sink with the lowest index from this one on, or NULL. */
struct pp_sink *pp_sinks_from(unsigned index);

/* Give it an index and begin its stream. False if there is no room. */
bool pp_sinks_add(struct pp_sink *sink);

/* Finish its stream, and free its index. */
void pp_sinks_remove(struct pp_sink *sink, enum pp_end_reason reason, int wait_status);

/* Add a record to every sink, and show it to the components. Quicker than the queue. */
void pp_sinks_put(const struct pp_record *record);

struct pp_demand {
	uint32_t rate_hz; /* the highest that a sink asks for; 0 if all are paused */
	bool is_wall;
};

struct pp_demand pp_sinks_demand(void);

#endif
