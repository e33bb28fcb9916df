/*
 * The one entry for JIT code: it tells the unwinder and the recording, in one order for both.
 * Records are CODE_LOAD, CODE_MOVE or CODE_UNLOAD, and are copied. A time of 0 becomes now.
 */
#ifndef PP_PRELOAD_CODE_H
#define PP_PRELOAD_CODE_H

#include "format/stream.h"

/* On a host thread, outside signal handlers. Does nothing while the library is not active. */
void pp_code_describe(const struct pp_record *record);

/* On the sampler, which may not wait. False if nothing was done: try again at a later pass. */
bool pp_code_try_describe(const struct pp_record *record);

#endif
