/* The step out of code from CPython's JIT. Context: a walk's. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_INTERPRETERS_CPYTHON_JIT_H
#define PP_PRELOAD_SIGNAL_SAFE_INTERPRETERS_CPYTHON_JIT_H

#include "preload/signal_safe/interpreters/reader.h"

enum pp_step pp_cpython_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			     struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);

#endif
