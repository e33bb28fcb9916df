/*
 * PREPROF_KEEP: removing the old pieces of an output folder. Context: the sampler.
 *
 * The pieces that all processes of one run wrote in one period of rotation count as one, so the
 * number of workers does not change how far back the recording goes. The folders of each user in
 * root's runs are counted by themselves, or that user could push out root's pieces with false ones.
 *
 * Only runs that were themselves rotated or kept are touched, and only while they have the name
 * that preprof gave them. So it is with a file, which must also be finished.
 */
#ifndef PP_PRELOAD_SAMPLER_DISK_RETENTION_H
#define PP_PRELOAD_SAMPLER_DISK_RETENTION_H

#include <stdbool.h>

#include "format/common.h"

/*
 * A copy of a binary goes once no piece can need it. A process that uses one renews it this often.
 */
#define PP_COPY_REFRESH_NS (5 * PP_SECOND_NS)

/* Mark this run as one whose pieces may be removed. True for the one process that does so. */
bool pp_retention_mark_run(void);

void pp_retention_remove_old(void);

#endif
