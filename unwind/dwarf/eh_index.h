/*
 * Finding the FDE for an address through .eh_frame_hdr, the sorted table of an object's functions
 * that the linker writes.
 *
 * Async-signal-safe and lock-free. The tables may be garbage: nothing outside the views is read.
 */
#ifndef PP_UNWIND_DWARF_EH_INDEX_H
#define PP_UNWIND_DWARF_EH_INDEX_H

#include <stdatomic.h>

#include "unwind/dwarf/eh_frame.h"

/* It borrows the tables. All zeros is an empty index. */
struct pp_eh_index {
	const uint8_t *table;
	uint64_t count;
	uint64_t hdr_avma, eh_frame_avma;
	uint64_t first_avma, last_avma; /* where the first function starts, and the last */
	struct pp_view frames;		/* holds .eh_frame */
};

/*
 * A binary search of a whole index waits for a dozen cache lines, one after the other. So for each
 * aligned block of PP_EH_HINT_BYTES of code there is a hint: the index's row at the block's start.
 * The rows between two hints are fetched at once.
 *
 * All objects and threads share the hints, and blocks 32 MB apart share one. A wrong hint only
 * costs time. All zeros is a valid start.
 */
enum { PP_EH_HINTS = 4096, PP_EH_HINT_BYTES = 8192 };

struct pp_eh_hints {
	struct pp_eh_hint {
		atomic_uint row;
		atomic_int fde_offset; /* as that row has it */
	} hint[PP_EH_HINTS];
};

static inline size_t pp_eh_hint_number(uint64_t avma)
{
	return avma / PP_EH_HINT_BYTES % PP_EH_HINTS;
}

static inline void pp_eh_hints_prefetch(const struct pp_eh_hints *hints, uint64_t avma)
{
	__builtin_prefetch(&hints->hint[pp_eh_hint_number(avma)]);
}

/* Read the header at `hdr_avma`, and fill in all but `frames`. False without a usable table. */
bool pp_eh_index_open(const struct pp_view *segment, uint64_t hdr_avma,
		      struct pp_eh_index *index_ret);

/* Set the hints for a whole object and fault its tables in, unless it has over 32 MB of code. */
void pp_eh_index_prepare(const struct pp_eh_index *index, struct pp_eh_hints *hints);

/* The address of the only FDE that can cover `avma`, or 0. It may be garbage. */
uint64_t pp_eh_index_search(const struct pp_eh_index *index, struct pp_eh_hints *hints,
			    uint64_t avma);

/* The same FDE, read and checked to cover `avma`. */
enum pp_fde_search pp_eh_index_find(const struct pp_eh_index *index, struct pp_eh_hints *hints,
				    uint64_t avma, struct pp_fde *fde_ret);

#endif
