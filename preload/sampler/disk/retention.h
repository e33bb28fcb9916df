/* PREPROF_KEEP in the library; see format/retention/retention.h. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_DISK_RETENTION_H
#define PP_PRELOAD_SAMPLER_DISK_RETENTION_H

#include "format/retention/retention.h"

/* Mark this run as one whose pieces may be removed. True for the one process that does so. */
bool pp_retention_mark_run(void);

void pp_retention_remove_old(void);

#endif
