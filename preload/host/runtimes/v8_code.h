/*
 * Hearing of the code of one V8 isolate.
 * Context: the isolate's thread, and the threads of V8's collector.
 */
#ifndef PP_PRELOAD_HOST_RUNTIMES_V8_CODE_H
#define PP_PRELOAD_HOST_RUNTIMES_V8_CODE_H

#include "format/common.h"

/* Whether the program exports all that is needed, and has values of the size that is read. */
bool pp_v8_can_be_heard(void);

/* Describe the isolate's code, present and future. Only where V8 may walk its heap. */
void pp_v8_listen(void *isolate);

#endif
