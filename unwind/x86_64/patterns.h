/* Recognizing each enum pp_code_pattern on x86-64. Async-signal-safe; the bytes may be garbage. */
#ifndef PP_UNWIND_X86_64_PATTERNS_H
#define PP_UNWIND_X86_64_PATTERNS_H

#include "unwind/memory/code_reader.h"
#include "unwind/model/instruction.h"

enum {
	PP_ENTRY_CODE_BYTES = 96, /* _start is no longer than this */
	PP_CLONE_CODE_BYTES = 16, /* from PP_PATTERN_CLONE to where the two threads part */
};

/* Does `pattern` start at `avma`? */
bool pp_code_matches(const struct pp_code_reader *code, uint64_t avma,
		     enum pp_code_pattern pattern);

#endif
