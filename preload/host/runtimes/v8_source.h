/*
 * Which source each part of a piece of V8's code came from: its lines, and in optimized code the
 * functions that were inlined. V8's own events for lines leave out baseline code and do not say
 * which script a position is in, so its tables are read. Context and input: as in v8_heap.h.
 */
#ifndef PP_PRELOAD_HOST_RUNTIMES_V8_SOURCE_H
#define PP_PRELOAD_HOST_RUNTIMES_V8_SOURCE_H

#include "preload/host/runtimes/v8_heap.h"

/* V8's table of the size of each bytecode: three rows of `count`, for each width of operands. */
struct pp_v8_bytecode_sizes {
	const uint8_t *rows;
	size_t count;
};

/* Whether these bytes begin with that table. The result borrows them. */
bool pp_v8_bytecode_sizes_at(struct pp_bytes bytes, struct pp_v8_bytecode_sizes *sizes_ret);

struct pp_v8_code {
	uint64_t avma, size; /* of its instructions or bytecodes */
	uint64_t shared;     /* its SharedFunctionInfo */
	bool is_bytecode;
	struct pp_bytes name; /* as V8 spells it */
	/* Asked only for baseline code, which has no lines if the count is 0. */
	struct pp_v8_bytecode_sizes (*bytecode_sizes)(void);
};

/*
 * Blobs of a CODE_LOAD record. What cannot be read is empty. Bytecode is taken to begin one byte
 * early, where a frame stands while its function is being entered.
 */
struct pp_v8_source {
	struct pp_code_table name; /* empty unless it adds the column, which node 18 leaves out */
	struct pp_code_table lines, inlines;
};

struct pp_v8_source pp_v8_source_read(struct pp_v8_heap *heap, const struct pp_v8_code *code);
void pp_v8_source_free(struct pp_v8_source *source);

#endif
