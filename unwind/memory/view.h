/*
 * A view: bytes of the profiled process, and the address at which that process has them. An "avma"
 * is such an address (an actual virtual memory address), and is never used as a pointer: the bytes
 * may be a copy, taken from another process.
 *
 * Context: async-signal-safe. Any avma may be given.
 */
#ifndef PP_UNWIND_MEMORY_VIEW_H
#define PP_UNWIND_MEMORY_VIEW_H

#include "format/cursor.h"
#include "unwind/hot.h"

/* Linux has no smaller pages on any CPU, so an aligned block of this size lies in one page. */
enum { PP_LEAST_PAGE_BYTES = 4096 };

/* Borrowed. All `size` bytes are readable, unless the view's owner says otherwise. */
struct pp_view {
	const unsigned char *bytes;
	uint64_t base_avma; /* where bytes[0] sits in the profiled process */
	size_t size;
};

/* False unless all 8 bytes at `avma` are in the view. They need not be aligned. */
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

/* Where the view would have `avma`, unchecked. Only for a prefetch, which cannot fault. */
static inline const void *pp_view_prefetch_address(const struct pp_view *view, uint64_t avma)
{
	return (const void *)((uintptr_t)view->bytes + (avma - view->base_avma));
}

#endif
