/*
 * Reading .eh_frame, as the Linux Standard Base defines it. It has an FDE (frame description
 * entry) for each function, which refers to a CIE (common information entry) that many share.
 *
 * Async-signal-safe. The tables may be garbage: nothing outside the given views is read.
 */
#ifndef PP_UNWIND_DWARF_EH_FRAME_H
#define PP_UNWIND_DWARF_EH_FRAME_H

#include "unwind/memory/view.h"

/* The DW_EH_PE encodings of a pointer: a number's format, plus what the number is relative to. */
enum {
	PP_EH_PE_ABSPTR = 0x00,
	PP_EH_PE_ULEB128 = 0x01,
	PP_EH_PE_UDATA2 = 0x02,
	PP_EH_PE_UDATA4 = 0x03,
	PP_EH_PE_UDATA8 = 0x04,
	PP_EH_PE_SLEB128 = 0x09,
	PP_EH_PE_SDATA2 = 0x0a,
	PP_EH_PE_SDATA4 = 0x0b,
	PP_EH_PE_SDATA8 = 0x0c,
	PP_EH_PE_FORMAT = 0x0f,	 /* a mask for all of the above */
	PP_EH_PE_PCREL = 0x10,	 /* from the number's own address */
	PP_EH_PE_DATAREL = 0x30, /* from the start of .eh_frame_hdr */
};

/* One function's FDE, joined with its CIE. It borrows the tables. */
struct pp_fde {
	uint64_t start_avma, end_avma;
	struct pp_view frames;			   /* holds .eh_frame */
	struct pp_cursor initial_program, program; /* the CIE's instructions, and the FDE's */
	uint64_t code_alignment;
	int64_t data_alignment;
	uint8_t pointer_encoding;
	uint8_t return_column; /* PP_REG_RETURN, but for some assembly */
	bool is_signal_frame;
};

enum pp_fde_search { PP_FDE_FOUND, PP_FDE_NONE, PP_FDE_DAMAGED };

static inline enum pp_fde_search pp_fde_covers(const struct pp_fde *fde, uint64_t avma)
{
	return avma >= fde->start_avma && avma < fde->end_avma ? PP_FDE_FOUND : PP_FDE_NONE;
}

/* Read the FDE that lies at `avma` in `frames`. False if it or its CIE is damaged. */
bool pp_fde_read(const struct pp_view *frames, uint64_t avma, struct pp_fde *fde);

/*
 * Find the FDE for `avma` in an .eh_frame that has no index and describes the code at `code_avma`.
 * JITs disagree on where the table is taken to lie, so a lone FDE is moved to `code_avma`.
 */
enum pp_fde_search pp_eh_frame_scan(const struct pp_view *frames, uint64_t code_avma, uint64_t avma,
				    struct pp_fde *fde_ret);

/* Read a pointer from a cursor inside `view`. An unsupported encoding fails the cursor. */
uint64_t pp_eh_pointer(struct pp_cursor *cursor, const struct pp_view *view, uint8_t encoding);

#endif
