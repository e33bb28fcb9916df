/* The RESIDENT records. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_HEAP_RESIDENT_H
#define PP_PRELOAD_SAMPLER_HEAP_RESIDENT_H

#include "preload/sampler/record/sink_set.h"

/* Write the present figures to those of these sinks that lack them. Without /proc, nothing. */
void pp_resident_write(pp_sink_set_t sinks);

#endif
