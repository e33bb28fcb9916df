/* Recognizing each enum pp_code_pattern on arm64. Async-signal-safe; the bytes may be garbage. */
#ifndef PP_UNWIND_AARCH64_PATTERNS_H
#define PP_UNWIND_AARCH64_PATTERNS_H

#include "unwind/memory/code_reader.h"
#include "unwind/model/instruction.h"

enum {
	PP_ENTRY_CODE_BYTES = 128, /* _start is no longer than this */
	PP_CLONE_CODE_BYTES = 12,  /* from PP_PATTERN_CLONE to where the two threads part */
};

/* Does `pattern` start at `avma`? */
bool pp_code_matches(const struct pp_code_reader *code, uint64_t avma,
		     enum pp_code_pattern pattern);

/* Do these instructions lie at `avma`? */
bool pp_code_has_words(const struct pp_code_reader *code, uint64_t avma, const uint32_t *words,
		       size_t count);

#define PP_CODE_HAS(code, avma, ...)                                                               \
	pp_code_has_words(code, avma, (const uint32_t[]){ __VA_ARGS__ },                           \
			  sizeof((const uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t))

#endif
