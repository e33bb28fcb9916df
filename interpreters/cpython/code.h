/* From one of CPython's frames to the function that it runs. Context: async-signal-safe. */
#ifndef PP_INTERPRETERS_CPYTHON_CODE_H
#define PP_INTERPRETERS_CPYTHON_CODE_H

#include "interpreters/cpython/objects.h"

/* The code object of a frame; NULL if what it has is none. It is valid until the next call. */
const struct pp_cpython_code *pp_cpython_code_of(struct pp_cpython_reading *reading,
						 uint64_t frame);

/* The index of the frame's instruction, in units of two bytes; or a PP_POSITION_*. */
uint64_t pp_cpython_position(const struct pp_cpython_reading *reading, uint64_t frame,
			     const struct pp_cpython_code *code);

#endif
