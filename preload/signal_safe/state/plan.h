/* How the process is to be sampled. The sampler changes it; a fork clears it. Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_PLAN_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_PLAN_H

#include "format/common.h"

struct pp_plan {
	_Atomic uint32_t number;    /* rises with each change */
	_Atomic uint64_t period_ns; /* 0 while nobody wants samples */
	_Atomic bool is_wall;
	uint64_t since_ns;
};

extern struct pp_plan pp_plan;

/* Every thread follows at the sampler's next round, even if the values are as before. */
void pp_plan_set(uint64_t period_ns, bool is_wall);

/* The shortfall (see weight.h) of the threads that run `routine`. Routines may share one. */
_Atomic int64_t *pp_plan_shortfall_ns(const void *routine);

#endif
