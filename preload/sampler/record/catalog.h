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

#include "format/stream/records.h"
#include "preload/sampler/record/sink_set.h"

/* What the library's own jitdump has of a function. It moves with the code. */
struct pp_dumped_code {
	uint32_t index; /* of its load; 0 for none */
	uint32_t size;
};

/* For the code that starts at `avma`, or NULL. */
struct pp_dumped_code *pp_catalog_dumped(uint64_t avma);

/* How far the rescue of a module's file has come. It starts as zeros. */
struct pp_rescue_state {
	pp_sink_set_t sent_to;
	bool is_wanted, is_in_run, is_out_of_sight;
};

/*
 * Replace `*record` by the next MODULE after it, by address, and return that module's state; or
 * NULL. Start with zeros. Its blobs last until the next record is written.
 */
struct pp_rescue_state *pp_catalog_next_module(struct pp_record *record);

#endif
