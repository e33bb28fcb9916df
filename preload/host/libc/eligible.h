/* Whether the library is to work in this process. These may be called before the constructor. */
#ifndef PP_PRELOAD_HOST_LIBC_ELIGIBLE_H
#define PP_PRELOAD_HOST_LIBC_ELIGIBLE_H

#include "format/common.h"

/* Only from a place ahead of glibc does the library see the calls that it must. */
bool pp_is_preloaded(void);

/* Whether the constructor will try to start. */
bool pp_process_may_start(void);

/* The same, but for whether this is the first copy of the library. It does not call dlsym. */
bool pp_process_is_eligible(void);

#endif
