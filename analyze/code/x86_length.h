/* The length of an x86-64 instruction that capstone does not know. */
#ifndef PP_ANALYZE_CODE_X86_LENGTH_H
#define PP_ANALYZE_CODE_X86_LENGTH_H

#include "format/cursor.h"

/*
 * New instructions come in the regular encodings: after a VEX or EVEX prefix, or the escape byte
 * 0F. Returns the length of such a one at the start of `code`, or 0 if there is none.
 */
size_t pp_x86_length(struct pp_bytes code);

#endif
