/* Reading machine code, in an ELF object or from a JIT. Async-signal-safe. */
#ifndef PP_UNWIND_MEMORY_CODE_READER_H
#define PP_UNWIND_MEMORY_CODE_READER_H

#include "unwind/memory/target.h"

struct pp_code_reader {
	struct pp_memory *memory;
	bool is_in_object;
	struct pp_view segment; /* in an object, the executable segment: nothing else is read */
};

/*
 * The code at `avma`: at least `size` bytes, if so many are readable. The cursor points into a
 * view or into `buffer`, which has room for `size`, and is valid until the next read.
 */
static inline struct pp_cursor pp_code_fetch(const struct pp_code_reader *code, uint64_t avma,
					     void *buffer, size_t size)
{
	if (code->is_in_object)
		return pp_view_cursor(&code->segment, avma);
	struct pp_cursor viewed = pp_view_cursor(&code->memory->view, avma);

	if (viewed.left >= size)
		return viewed;
	return pp_cursor_over(buffer, pp_memory_copy(code->memory, avma, buffer, size));
}

/* The addresses of a function, or of one contiguous part of it. */
struct pp_function_bounds {
	uint64_t start_avma, end_avma;
};

static inline bool pp_bounds_hold(const struct pp_function_bounds *function, uint64_t avma)
{
	return avma >= function->start_avma && avma < function->end_avma;
}

#endif
