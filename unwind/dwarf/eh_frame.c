#include "unwind/dwarf/eh_frame.h"

#include "unwind/arch.h"

enum { MAX_SCANNED_ENTRIES = 4096 };

static PP_RARE uint64_t unusual_number(struct pp_cursor *cursor, uint8_t format)
{
	switch (format) {
	case PP_EH_PE_ABSPTR:
	case PP_EH_PE_UDATA8:
	case PP_EH_PE_SDATA8:
		return pp_cursor_u64(cursor);
	case PP_EH_PE_ULEB128:
	case PP_EH_PE_SLEB128:
		return pp_cursor_leb(cursor, format == PP_EH_PE_SLEB128);
	case PP_EH_PE_UDATA2:
		return pp_cursor_u16(cursor);
	case PP_EH_PE_SDATA2:
		return (int16_t)pp_cursor_u16(cursor);
	case PP_EH_PE_UDATA4:
		return pp_cursor_u32(cursor);
	default:
		pp_cursor_fail(cursor);
		return 0;
	}
}

uint64_t pp_eh_pointer(struct pp_cursor *cursor, const struct pp_view *view, uint8_t encoding)
{
	uint64_t base = encoding & PP_EH_PE_PCREL ? pp_view_avma(view, cursor->at) : 0;

	if (encoding & ~(PP_EH_PE_FORMAT | PP_EH_PE_PCREL))
		pp_cursor_fail(cursor);
	if ((encoding & PP_EH_PE_FORMAT) == PP_EH_PE_SDATA4)
		return base + (int32_t)pp_cursor_u32(cursor);
	return base + unusual_number(cursor, encoding & PP_EH_PE_FORMAT);
}

/* The body of the CIE or FDE at the cursor. A length of all ones says that a 64-bit one follows. */
static inline struct pp_cursor take_entry(struct pp_cursor *cursor)
{
	uint64_t length = pp_cursor_u32(cursor);

	return pp_cursor_split(cursor, length == UINT32_MAX ? pp_cursor_u64(cursor) : length);
}

/*
 * A CIE's augmentation string starts with z, and each further letter announces a field: R the
 * encoding of addresses in its FDEs, L that of their LSDA pointers, P a personality routine. S has
 * no field, and marks a signal frame. Nor have arm64's B, for the key that signs return addresses,
 * and G, for a frame that MTE has tagged.
 */
static bool read_augmentation(struct pp_cursor *cie, struct pp_bytes letters, struct pp_fde *fde)
{
	const char *letter = letters.data;
	struct pp_cursor data = pp_cursor_split(cie, pp_cursor_uleb(cie));

	for (size_t i = 1; i < letters.size; i++) {
		if (letter[i] == 'R')
			fde->pointer_encoding = pp_cursor_u8(&data);
		else if (letter[i] == 'S')
			fde->is_signal_frame = true;
		else if (letter[i] == 'L')
			pp_cursor_u8(&data);
		else if (letter[i] == 'P')
			pp_eh_pointer(&data, &fde->frames, pp_cursor_u8(&data) & PP_EH_PE_FORMAT);
		else if (letter[i] != 'B' && letter[i] != 'G')
			return false;
	}
	return letter[0] == 'z' && !data.failed;
}

static bool read_cie(uint64_t avma, struct pp_fde *fde, bool *is_augmented_ret)
{
	struct pp_cursor rest = pp_view_cursor(&fde->frames, avma);
	struct pp_cursor cie = take_entry(&rest);
	uint32_t id = pp_cursor_u32(&cie);
	uint8_t version = pp_cursor_u8(&cie);
	struct pp_bytes letters = pp_cursor_string(&cie);

	if (version == 4)
		pp_cursor_u16(&cie); /* the sizes of an address and a segment */
	fde->code_alignment = pp_cursor_uleb(&cie);
	fde->data_alignment = pp_cursor_sleb(&cie);
	fde->pointer_encoding = PP_EH_PE_ABSPTR;
	fde->is_signal_frame = false;
	*is_augmented_ret = letters.size > 0;
	fde->return_column = pp_cursor_u8(&cie);
	if ((fde->return_column != PP_REG_RETURN &&
	     !(PP_HAS_LINK_REGISTER && fde->return_column < PP_REG_COUNT)) ||
	    id != 0 || version == 0 || version > 4 ||
	    (letters.size > 0 && !read_augmentation(&cie, letters, fde)))
		return false;
	fde->initial_program = cie;
	return !cie.failed;
}

bool pp_fde_read(const struct pp_view *frames, uint64_t avma, struct pp_fde *fde)
{
	struct pp_cursor rest = pp_view_cursor(frames, avma);
	struct pp_cursor body = take_entry(&rest);
	uint64_t body_avma = pp_view_avma(frames, body.at);
	uint32_t cie_distance = pp_cursor_u32(&body);
	bool is_augmented;

	fde->frames = *frames;
	if (cie_distance == 0 || !read_cie(body_avma - cie_distance, fde, &is_augmented))
		return false;
	fde->start_avma = pp_eh_pointer(&body, frames, fde->pointer_encoding);
	fde->end_avma = fde->start_avma +
			pp_eh_pointer(&body, frames, fde->pointer_encoding & PP_EH_PE_FORMAT);
	if (is_augmented)
		pp_cursor_take(&body, pp_cursor_uleb(&body));
	fde->program = body;
	return !body.failed;
}

PP_RARE enum pp_fde_search pp_eh_frame_scan(const struct pp_view *frames, uint64_t code_avma,
					    uint64_t avma, struct pp_fde *fde_ret)
{
	struct pp_cursor rest = pp_view_cursor(frames, frames->base_avma);
	unsigned functions = 0;

	for (unsigned i = 0; i < MAX_SCANNED_ENTRIES; i++) {
		uint64_t entry_avma = pp_view_avma(frames, rest.at);
		struct pp_cursor body = take_entry(&rest);

		if (body.left == 0)
			break;
		if (pp_cursor_u32(&body) == 0) /* a CIE */
			continue;
		if (functions++ > 0 && pp_fde_covers(fde_ret, avma) == PP_FDE_FOUND)
			break;
		if (!pp_fde_read(frames, entry_avma, fde_ret))
			return PP_FDE_DAMAGED;
	}
	if (functions == 1) {
		fde_ret->end_avma += code_avma - fde_ret->start_avma;
		fde_ret->start_avma = code_avma;
	}
	return functions > 0 ? pp_fde_covers(fde_ret, avma) : PP_FDE_NONE;
}
