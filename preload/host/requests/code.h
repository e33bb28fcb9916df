/* Describing JIT code, for a runtime's callbacks and the API. Context: the program's threads. */
#ifndef PP_PRELOAD_HOST_REQUESTS_CODE_H
#define PP_PRELOAD_HOST_REQUESTS_CODE_H

#include "format/stream/records.h"

/*
 * Tell the unwinder, the recording and the jitdump. The record is a CODE_LOAD, CODE_MOVE or
 * CODE_UNLOAD, and is copied. A time of 0 becomes now. Not for signal handlers. Does nothing while
 * the library is not active.
 */
void pp_code_describe(const struct pp_record *record);

#endif
