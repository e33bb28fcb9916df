/*
 * The modules, runtimes and JIT code that the process has now, for sinks that begin late.
 * Context: the sampler. A forked child inherits it.
 *
 * Such a sink gets the modules and runtimes at once, and each older function when a sample first
 * meets it. So a fork costs nothing for code that the child never runs, and a capture has its names
 * even if the process is killed.
 */
#ifndef PP_PRELOAD_SAMPLER_RECORD_CATALOG_H
#define PP_PRELOAD_SAMPLER_RECORD_CATALOG_H

#include "preload/signal_safe/pure/common.h"

/* What the library's own jitdump has of a function. It moves with the code. */
struct pp_dumped_code {
	uint32_t index; /* of its load; 0 for none */
	uint32_t size;
};

/* For the code that starts at `avma`, or NULL. */
struct pp_dumped_code *pp_catalog_dumped(uint64_t avma);

#endif
