/*
 * Threads that start or end with no call that we interpose: those of a direct clone or exit, and
 * libc's own helpers. They are found by comparing our table with /proc. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_SCAN_ADOPT_H
#define PP_PRELOAD_SAMPLER_SCAN_ADOPT_H

#include "format/common.h"

/* Adopt the threads that have no block, and retire those that are gone. */
void pp_adopt_threads(uint64_t now_ns);

/* Whether only the sampler keeps the process alive, and then the status to end it with. */
bool pp_host_is_gone(int *status_ret);

#endif
