/*
 * Noticing the rights that the model gives up by system calls that we do not see, and following it
 * (see signal_safe/state/rights.h). Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RIGHTS_WATCH_H
#define PP_PRELOAD_SAMPLER_RIGHTS_WATCH_H

#include <stdint.h>

#include "format/common.h"

/*
 * Before a sandbox may be entered: open what is needed in it. The next round closes it if none was.
 */
void pp_watch_prepare(void);

/* At each round. NULL, or a note that says why the sampler has to leave. */
const char *pp_watch_model(uint64_t now_ns);

/* After a round in a paused process: when the next is needed, or PP_NEVER. */
uint64_t pp_watch_paused(void);

#endif
