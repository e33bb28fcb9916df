/* Keeping our memory out of the host's RLIMIT_MEMLOCK. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_SCAN_MEMORY_LOCK_H
#define PP_PRELOAD_SAMPLER_SCAN_MEMORY_LOCK_H

#include <stdbool.h>

#include "format/common.h"

/* After mlockall(MCL_CURRENT): unlock the library and the threads' blocks. */
void pp_unlock_own_memory(void);

/* In place of that call: lock all else. False if even that is over the limit. */
bool pp_lock_hosts_memory(bool is_on_fault);

#endif
