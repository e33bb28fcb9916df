/* Asking root's `preprof record` for a file (format/control/broker.h). Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_DISK_BROKERED_H
#define PP_PRELOAD_SAMPLER_DISK_BROKERED_H

#include "format/files/run_names.h"

/* A descriptor for writing the new piece, or -1. It waits for three seconds at most. */
long pp_brokered_create(struct pp_piece_id piece);

#endif
