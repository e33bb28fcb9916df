/* The reader of CPython: finds a thread's frames, and their places in its native stack. */
#ifndef PP_INTERPRETERS_CPYTHON_FRAMES_H
#define PP_INTERPRETERS_CPYTHON_FRAMES_H

#include "interpreters/base/reader.h"

void pp_cpython_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation);

#endif
