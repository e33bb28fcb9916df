/* Bounded reads of the profiled process, for the unwinder's own files. Async-signal-safe. */
#ifndef PP_UNWIND_MEMORY_TARGET_H
#define PP_UNWIND_MEMORY_TARGET_H

#include "unwind/hot.h"
#include "unwind/unwinder.h"

/* Zero all but `target` before the first read. */
struct pp_memory {
	const struct pp_target *target;
	struct pp_view view; /* the latest that the target gave */
};

static inline bool pp_view_word(const struct pp_view *view, uint64_t avma, uint64_t *word_ret)
{
	/* Offsets are compared, since the end of a garbage address could wrap. */
	uint64_t offset = avma - view->base_avma;

	if (offset >= view->size || view->size - offset < sizeof(*word_ret))
		return false;
	__builtin_memcpy(word_ret, view->bytes + offset, sizeof(*word_ret));
	return true;
}

/* From `avma` to the end of the view. The cursor has failed if `avma` is outside. */
static inline struct pp_cursor pp_view_cursor(const struct pp_view *view, uint64_t avma)
{
	uint64_t offset = avma - view->base_avma;

	if (offset >= view->size)
		return (struct pp_cursor){ .failed = true };
	return pp_cursor_over(view->bytes + offset, view->size - offset);
}

/* The address in the process of a byte of the view. */
static inline uint64_t pp_view_avma(const struct pp_view *view, const uint8_t *at)
{
	return view->base_avma + ((uintptr_t)at - (uintptr_t)view->bytes);
}

/* Any address may be tried. These cost up to a system call for each word. */
bool pp_memory_word(struct pp_memory *memory, uint64_t avma, uint64_t *word_ret);

/* Returns how many of the first bytes could be read. */
size_t pp_memory_copy(struct pp_memory *memory, uint64_t avma, void *bytes_ret, size_t size);

#endif
