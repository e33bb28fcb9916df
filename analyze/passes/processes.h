/*
 * The pass that builds the process tree, from the images and from what parents recorded of their
 * children.
 */
#ifndef PP_ANALYZE_PASSES_PROCESSES_H
#define PP_ANALYZE_PASSES_PROCESSES_H

#include "analyze/model/profile.h"

/* Fill in the processes, the threads, the times and the mode. Each image's threads are adjacent. */
void pp_find_processes(struct pp_profile *profile);

#endif
