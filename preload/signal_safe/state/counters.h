/* The counts of what was lost or done without, on their way to the recording. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_COUNTERS_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_COUNTERS_H

#include "format/stream/records.h"
#include "preload/signal_safe/base/clock.h"

void pp_counter_add(enum pp_counter counter, uint64_t amount);

/* For the sampler: hand over a COUNT record for each counter that has risen since the last call. */
void pp_counters_drain(void (*take)(const struct pp_record *record));

static inline struct pp_record pp_counter_record(enum pp_counter counter, uint64_t amount)
{
	return (struct pp_record){ .type = PP_RECORD_COUNT,
				   .time_ns = pp_now_ns(),
				   .count = { counter, amount } };
}

#endif
