/* What a thread was running at any time, as a number that its reader chooses. */
#ifndef PP_ANALYZE_RUNTIMES_RUN_TIMELINE_H
#define PP_ANALYZE_RUNTIMES_RUN_TIMELINE_H

#include "analyze/base/common.h"

/* A timeline is a GArray, at first empty. */
GArray *pp_run_timeline_create(void);

/* From `time_ns` on it runs `run`, or PP_NONE. A time before the latest counts as that. */
void pp_run_timeline_set(GArray *timeline, uint64_t time_ns, uint32_t run);

/* PP_NONE before the first change, or if `timeline` is NULL. */
uint32_t pp_run_timeline_at(const GArray *timeline, uint64_t time_ns);

#endif
