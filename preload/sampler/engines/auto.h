/* The policy of `--engine auto`: which engine suits a thread. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_ENGINES_AUTO_H
#define PP_PRELOAD_SAMPLER_ENGINES_AUTO_H

#include "preload/signal_safe/state/thread.h"

/* Whether the thread should have a perf event from now on. */
bool pp_auto_wants_perf(struct pp_thread *thread);

#endif
