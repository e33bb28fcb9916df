/*
 * The one entry for JIT code: it tells the unwinder and the recording, in one order for both.
 * Records are CODE_LOAD, CODE_MOVE or CODE_UNLOAD, and are copied. A time of 0 becomes now.
 */
#ifndef PP_PRELOAD_BLOCKING_JIT_CODE_H
#define PP_PRELOAD_BLOCKING_JIT_CODE_H

#include "format/stream/records.h"

/* On a host thread, outside signal handlers. Does nothing while the library is not active. */
void pp_code_describe(const struct pp_record *record);

/* The sampler may not wait: while a host thread is in the call above, the unwinder is not told. */
void pp_code_describe_on_sampler(const struct pp_record *record);

#endif
