/*
 * The latest modules that were unloaded. A block can outlive the code that allocated it, and in a
 * sink that begins late its frames would get the names of whatever lies there now.
 * Context: the sampler. A forked child inherits them.
 */
#ifndef PP_PRELOAD_SAMPLER_HEAP_UNLOADED_H
#define PP_PRELOAD_SAMPLER_HEAP_UNLOADED_H

#include "preload/sampler/record/sink.h"

/* For a MODULE_UNLOAD, before the catalog has seen it. */
void pp_unloaded_keep(const struct pp_record *unload);

/* Write MODULE and MODULE_UNLOAD for each that the sink has not had. */
void pp_unloaded_send(struct pp_sink *sink);

void pp_unloaded_after_fork(void);

#endif
