/*
 * Telling the unwinder where JIT code lies. Records are CODE_LOAD, CODE_MOVE or CODE_UNLOAD.
 * Context: any thread, but not in a signal handler.
 */
#ifndef PP_PRELOAD_BLOCKING_JIT_CODE_H
#define PP_PRELOAD_BLOCKING_JIT_CODE_H

#include "format/common.h"
#include "format/stream/records.h"

/* On a host thread: tell the unwinder and queue the record, in one order for both. */
void pp_jit_code_put(const struct pp_record *record);

/*
 * For the sampler, which may not wait: while a host thread is in the call above, the record is
 * counted as lost.
 */
void pp_jit_code_try_register(const struct pp_record *record);

/* Whether the unwinder has code with just the bounds of this CODE_LOAD. */
bool pp_jit_code_is_known(const struct pp_record *record);

/* For the sampler: whether any record was put since the last call. */
bool pp_jit_code_take_news(void);

#endif
