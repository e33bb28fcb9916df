/* HotSpot's threads. Context: async-signal-safe. The JVM must be ready. */
#ifndef PP_INTERPRETERS_HOTSPOT_THREADS_H
#define PP_INTERPRETERS_HOTSPOT_THREADS_H

#include "interpreters/hotspot/layout.h"

/* The JavaThread whose stack holds `sp`, or 0. */
uint64_t pp_hotspot_thread_at(const struct pp_hotspot_reading *reading, uint64_t sp);

/* The innermost Java frame of a thread that has called into the JVM or a native method. */
struct pp_hotspot_anchor {
	uint64_t pc;
	uint64_t sp; /* 0 if the thread runs Java, or has no Java frames */
	uint64_t fp; /* only an interpreted frame is sure to have it */
};

/* That of the thread whose stack holds `sp`, if it is not further in than that. */
struct pp_hotspot_anchor pp_hotspot_anchor_above(const struct pp_hotspot_reading *reading,
						 uint64_t sp);

#endif
