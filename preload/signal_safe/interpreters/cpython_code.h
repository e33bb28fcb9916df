/* From one of CPython's frames to the function that it runs. Context: async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_INTERPRETERS_CPYTHON_CODE_H
#define PP_PRELOAD_SIGNAL_SAFE_INTERPRETERS_CPYTHON_CODE_H

#include "preload/signal_safe/interpreters/cpython_objects.h"

/* The code object of a frame, or 0 if what it has is none. */
uint64_t pp_cpython_code_of(const struct pp_cpython_reading *reading, uint64_t frame);

/* The function's id in the function table, or 0. `code` is that of `frame`. */
uint32_t pp_cpython_function_id(const struct pp_cpython_reading *reading, uint64_t frame,
				uint64_t code);

/* The index of the frame's instruction, in units of two bytes; or a PP_POSITION_*. */
uint64_t pp_cpython_position(const struct pp_cpython_reading *reading, uint64_t frame,
			     uint64_t code);

#endif
