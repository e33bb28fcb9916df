/* The process's memory as /proc lists it. Context: the sampler. /proc may be missing. */
#ifndef PP_PRELOAD_SAMPLER_PROC_MAPPINGS_H
#define PP_PRELOAD_SAMPLER_PROC_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "format/common.h"

struct pp_mapped {
	uint64_t start_avma, end_avma;
	uint64_t inode;
	const char *path; /* of the file, or NULL; it lasts for one visit */
	bool is_deleted;
};

/* Visit each mapping, lowest first, until `visit` returns false. Calls must not nest. */
void pp_mappings_visit(bool (*visit)(const struct pp_mapped *mapped, void *context), void *context);

#endif
