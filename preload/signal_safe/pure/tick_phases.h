/* A thread's samples from its perf event, by the part of the kernel's tick in which they came. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_PURE_TICK_PHASES_H
#define PP_PRELOAD_SIGNAL_SAFE_PURE_TICK_PHASES_H

#include "format/common.h"

enum { PP_TICK_PHASES = 16 };

struct pp_tick_phases {
	uint64_t latest_ns; /* the time of the latest sample */
	uint16_t counts[PP_TICK_PHASES];
};

/*
 * A sample that follows the last with no pause is not counted. Its phase is set by the event's
 * period, so a few dozen of those would bunch by themselves.
 */
static inline void pp_tick_phases_add(struct pp_tick_phases *phases, uint64_t time_ns,
				      uint64_t weight_ns, uint64_t tick_ns)
{
	if (time_ns - phases->latest_ns > weight_ns + weight_ns / 4)
		phases->counts[time_ns % tick_ns * PP_TICK_PHASES / tick_ns]++;
	phases->latest_ns = time_ns;
}

#endif
