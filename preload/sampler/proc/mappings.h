/* The process's memory as /proc lists it. Context: the sampler. /proc may be missing. */
#ifndef PP_PRELOAD_SAMPLER_PROC_MAPPINGS_H
#define PP_PRELOAD_SAMPLER_PROC_MAPPINGS_H

#include "format/files/maps.h"

/*
 * Visit each mapping, lowest first, until `visit` returns false. Its name lasts for one visit.
 * Calls must not nest.
 */
void pp_mappings_visit(bool (*visit)(const struct pp_mapped *mapped, void *context), void *context);

#endif
