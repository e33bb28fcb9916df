/* A heap of V8's, made by hand in the layout of an early version or a late one. */
#ifndef PP_TESTS_MADE_V8_H
#define PP_TESTS_MADE_V8_H

#include <glib.h>

#include "preload/host/runtimes/v8_source.h"

enum { PP_MADE_V8_LINE_LENGTH = 10, PP_MADE_V8_CODE_SIZE = 200 };

/* Begin anew. Only one heap exists at a time, and the functions below add to it. */
struct pp_v8_heap *pp_made_v8_heap(bool is_late);

/* A string, cut into parts of every kind at random. */
uint64_t pp_made_v8_string(GRand *random, const uint16_t *units, uint32_t length);

/* A SharedFunctionInfo that starts on this line, in a new script of 100 lines of equal length. */
uint64_t pp_made_v8_function(const char *name, const char *script, uint32_t line, uint32_t locals);

/* From `offset` on, code is at this line of the function with this inlining number; 0 for none. */
struct pp_made_v8_position {
	int32_t offset;
	uint32_t line, inlining;
};

struct pp_made_v8_inlining {
	uint64_t shared; /* 0 for the function that is compiled */
	struct pp_made_v8_position call;
};

/* PP_MADE_V8_CODE_SIZE bytes of it: bytecodes of 2 bytes, but a first of 4 with a prefix. */
struct pp_v8_code pp_made_v8_bytecode(uint64_t shared, const struct pp_made_v8_position *positions,
				      size_t count);

/* It has a prologue of 7 bytes, and 3 for each bytecode. */
struct pp_v8_code pp_made_v8_baseline(const struct pp_v8_code *bytecode);

struct pp_v8_code pp_made_v8_optimized(uint64_t shared, const struct pp_made_v8_position *positions,
				       size_t count, const struct pp_made_v8_inlining *inlinings,
				       size_t inlining_count);

/*
 * Make code of each kind, damage the heap as the input says, and read the code. Aborts if a table
 * of lines is out of order. Returns how many of the three still had lines.
 */
unsigned pp_made_v8_read_damaged(struct pp_bytes input);

#endif
