/* The step out of code from CPython's JIT. Context: a walk's. */
#ifndef PP_INTERPRETERS_CPYTHON_JIT_H
#define PP_INTERPRETERS_CPYTHON_JIT_H

#include "interpreters/base/reader.h"

enum pp_step pp_cpython_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			     struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);

#endif
