/*
 * Finding the entry of .eh_frame that describes an address.
 * Async-signal-safe. The tables may be garbage: nothing outside the given views is read.
 */
#ifndef PP_UNWIND_DWARF_EH_FRAME_H
#define PP_UNWIND_DWARF_EH_FRAME_H

#include <stdatomic.h>

#include "unwind/memory/target.h"

/* The sorted table of .eh_frame_hdr. */
struct pp_eh_index {
	const uint8_t *table;
	uint64_t count;
	uint64_t hdr_avma, eh_frame_avma;
	uint64_t first_avma, last_avma; /* where the first function starts, and the last */
	struct pp_view frames;		/* holds .eh_frame */
};

/* One function's entry, joined with its CIE. It borrows the tables. */
struct pp_fde {
	uint64_t start_avma, end_avma;
	struct pp_view frames;
	struct pp_cursor initial_program, program;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint8_t pointer_encoding;
	bool is_signal_frame;
};

enum pp_fde_search { PP_FDE_FOUND, PP_FDE_NONE, PP_FDE_DAMAGED };

/* Fills in all but `frames`. False if there is no usable table. */
bool pp_eh_index_open(const struct pp_view *segment, uint64_t hdr_avma,
		      struct pp_eh_index *index_ret);

/*
 * For each stretch of addresses, in whichever object, the row of the index at its start. A whole
 * search waits for a dozen cache lines in turn; the rows between two hints are fetched at once.
 */
enum { PP_EH_HINTS = 4096, PP_EH_HINT_BYTES = 8192 };

struct pp_eh_hint {
	atomic_uint row;
	atomic_int fde_offset; /* as that row has it */
};

extern __attribute__((visibility("hidden"))) struct pp_eh_hint pp_eh_hints[PP_EH_HINTS];

static inline struct pp_eh_hint *pp_eh_hint(uint64_t avma)
{
	return &pp_eh_hints[avma / PP_EH_HINT_BYTES % PP_EH_HINTS];
}

/* Set the hints for a whole object, and bring its tables into memory, unless it is too large. */
void pp_eh_index_prepare(const struct pp_eh_index *index);

/* The address of the only FDE that can cover `avma`, or 0. It may be garbage. */
uint64_t pp_eh_index_search(const struct pp_eh_index *index, uint64_t avma);

enum pp_fde_search pp_eh_index_find(const struct pp_eh_index *index, uint64_t avma,
				    struct pp_fde *fde_ret);

/*
 * Search an .eh_frame that has no index and describes the code at `code_avma`. JITs disagree on
 * where the table is taken to lie, so a lone entry is moved to the start of the code.
 */
enum pp_fde_search pp_eh_frame_scan(const struct pp_view *frames, uint64_t code_avma, uint64_t avma,
				    struct pp_fde *fde_ret);

/* Read a DW_EH_PE pointer from a cursor inside `view`. An unknown encoding fails the cursor. */
uint64_t pp_eh_pointer(struct pp_cursor *cursor, const struct pp_view *view, uint8_t encoding);

#endif
