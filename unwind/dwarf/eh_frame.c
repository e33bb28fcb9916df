#include "unwind/dwarf/eh_frame.h"

enum {
	PE_ABSPTR = 0x00,
	PE_ULEB128 = 0x01,
	PE_UDATA2 = 0x02,
	PE_UDATA4 = 0x03,
	PE_UDATA8 = 0x04,
	PE_SLEB128 = 0x09,
	PE_SDATA2 = 0x0a,
	PE_SDATA4 = 0x0b,
	PE_SDATA8 = 0x0c,
	PE_FORMAT = 0x0f,
	PE_PCREL = 0x10,
	PE_DATAREL = 0x30,
};

enum {
	INDEX_ROW_BYTES = 8,
	MAX_HINTED_ROWS = 1024,
	FDE_GUESS_BYTES = 384,
	MAX_SCANNED_ENTRIES = 4096
};

static PP_RARE uint64_t unusual_number(struct pp_cursor *cursor, uint8_t format)
{
	switch (format) {
	case PE_ABSPTR:
	case PE_UDATA8:
	case PE_SDATA8:
		return pp_cursor_u64(cursor);
	case PE_ULEB128:
	case PE_SLEB128:
		return pp_cursor_leb(cursor, format == PE_SLEB128);
	case PE_UDATA2:
		return pp_cursor_u16(cursor);
	case PE_SDATA2:
		return (int16_t)pp_cursor_u16(cursor);
	case PE_UDATA4:
		return pp_cursor_u32(cursor);
	default:
		pp_cursor_fail(cursor);
		return 0;
	}
}

uint64_t pp_eh_pointer(struct pp_cursor *cursor, const struct pp_view *view, uint8_t encoding)
{
	uint64_t base = encoding & PE_PCREL ? pp_view_avma(view, cursor->at) : 0;

	if (encoding & ~(PE_FORMAT | PE_PCREL))
		pp_cursor_fail(cursor);
	if ((encoding & PE_FORMAT) == PE_SDATA4)
		return base + (int32_t)pp_cursor_u32(cursor);
	return base + unusual_number(cursor, encoding & PE_FORMAT);
}

/* Column 0 is the function and column 1 its entry, both relative to the index. */
static inline int64_t index_cell(const struct pp_eh_index *index, uint64_t row, unsigned column)
{
	int32_t cell;

	__builtin_memcpy(&cell, index->table + row * INDEX_ROW_BYTES + column * sizeof(cell),
			 sizeof(cell));
	return cell;
}

PP_RARE bool pp_eh_index_open(const struct pp_view *segment, uint64_t hdr_avma,
			      struct pp_eh_index *index_ret)
{
	struct pp_cursor cursor = pp_view_cursor(segment, hdr_avma);
	uint8_t version = pp_cursor_u8(&cursor);
	uint8_t frame_encoding = pp_cursor_u8(&cursor);
	uint8_t count_encoding = pp_cursor_u8(&cursor);
	uint8_t table_encoding = pp_cursor_u8(&cursor);

	uint64_t eh_frame_avma = pp_eh_pointer(&cursor, segment, frame_encoding);
	uint64_t count = pp_eh_pointer(&cursor, segment, count_encoding);

	/* Every linker writes this encoding, and libgcc searches no other. */
	if (cursor.failed || version != 1 || table_encoding != (PE_DATAREL | PE_SDATA4) ||
	    count > cursor.left / INDEX_ROW_BYTES)
		return false;
	*index_ret = (struct pp_eh_index){ cursor.at, count, hdr_avma, eh_frame_avma, 0, 0, { 0 } };
	if (count > 0) {
		index_ret->first_avma = hdr_avma + index_cell(index_ret, 0, 0);
		index_ret->last_avma = hdr_avma + index_cell(index_ret, count - 1, 0);
	}
	return true;
}

/* The body of the CIE or FDE at the cursor. */
static inline struct pp_cursor take_entry(struct pp_cursor *cursor)
{
	uint64_t length = pp_cursor_u32(cursor);

	return pp_cursor_split(cursor, length == UINT32_MAX ? pp_cursor_u64(cursor) : length);
}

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
			pp_eh_pointer(&data, &fde->frames, pp_cursor_u8(&data) & PE_FORMAT);
		else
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
	fde->pointer_encoding = PE_ABSPTR;
	fde->is_signal_frame = false;
	*is_augmented_ret = letters.size > 0;
	if (pp_cursor_u8(&cie) != PP_REG_PC || id != 0 || version == 0 || version > 4 ||
	    (letters.size > 0 && !read_augmentation(&cie, letters, fde)))
		return false;
	fde->initial_program = cie;
	return !cie.failed;
}

static bool read_fde(const struct pp_view *frames, uint64_t avma, struct pp_fde *fde)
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
	fde->end_avma =
		fde->start_avma + pp_eh_pointer(&body, frames, fde->pointer_encoding & PE_FORMAT);
	if (is_augmented)
		pp_cursor_take(&body, pp_cursor_uleb(&body));
	fde->program = body;
	return !body.failed;
}

static enum pp_fde_search covers(const struct pp_fde *fde, uint64_t avma)
{
	return avma >= fde->start_avma && avma < fde->end_avma ? PP_FDE_FOUND : PP_FDE_NONE;
}

/* The last row from `low` and before `high` that starts at or before `avma`, or else `low`. */
static inline uint64_t search(const struct pp_eh_index *index, uint64_t low, uint64_t high,
			      uint64_t avma)
{
	int64_t wanted = (int64_t)(avma - index->hdr_avma);

	for (uint64_t count = high - low; count > 1; count -= count / 2)
		low += index_cell(index, low + count / 2, 0) <= wanted ? count / 2 : 0;
	return low;
}

struct pp_eh_hint pp_eh_hints[PP_EH_HINTS];

#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)

static void set_hint(const struct pp_eh_index *index, uint64_t avma, uint64_t row)
{
	struct pp_eh_hint *hint = pp_eh_hint(avma);

	atomic_store_explicit(&hint->row, row, memory_order_relaxed);
	atomic_store_explicit(&hint->fde_offset, index_cell(index, row, 1), memory_order_relaxed);
}

static PP_RARE uint64_t search_whole(const struct pp_eh_index *index, uint64_t avma)
{
	uint64_t stretch_avma = avma / PP_EH_HINT_BYTES * PP_EH_HINT_BYTES;

	for (unsigned i = 0; i < 2; i++, stretch_avma += PP_EH_HINT_BYTES)
		set_hint(index, stretch_avma, search(index, 0, index->count, stretch_avma));
	return search(index, 0, index->count, avma);
}

/* Hints may be another object's, so the answer is checked. */
static inline uint64_t search_by_hints(const struct pp_eh_index *index, uint64_t avma)
{
	struct pp_eh_hint *hint = pp_eh_hint(avma), *next = pp_eh_hint(avma + PP_EH_HINT_BYTES);
	uint64_t low = RELAXED(hint->row), last = RELAXED(next->row);
	int64_t wanted = (int64_t)(avma - index->hdr_avma);

	if (low > last || last >= index->count || last - low > MAX_HINTED_ROWS)
		return search_whole(index, avma);
	pp_prefetch(index->table + low * INDEX_ROW_BYTES, (last + 2 - low) * INDEX_ROW_BYTES);
	/* FDEs mostly lie in the order of their code, so the right one can be on its way too. */
	int64_t guess = RELAXED(hint->fde_offset);

	guess += (RELAXED(next->fde_offset) - guess) * (int64_t)(avma % PP_EH_HINT_BYTES) /
		 PP_EH_HINT_BYTES;
	pp_prefetch((const void *)(index->hdr_avma + guess - FDE_GUESS_BYTES / 2), FDE_GUESS_BYTES);
	uint64_t row = search(index, low, last + 1, avma);

	if (index_cell(index, row, 0) > wanted ||
	    (row + 1 < index->count && index_cell(index, row + 1, 0) <= wanted))
		return search_whole(index, avma);
	return row;
}

PP_HOT uint64_t pp_eh_index_search(const struct pp_eh_index *index, uint64_t avma)
{
	if (index->count == 0)
		return 0;
	/* Most functions share one of the first CIEs. */
	pp_prefetch((const void *)index->eh_frame_avma, 2 * PP_CACHE_LINE_BYTES);
	uint64_t fde_avma = index->hdr_avma + index_cell(index, search_by_hints(index, avma), 1);

	pp_prefetch((const void *)fde_avma, 2 * PP_CACHE_LINE_BYTES);
	return fde_avma;
}

enum pp_fde_search pp_eh_index_find(const struct pp_eh_index *index, uint64_t avma,
				    struct pp_fde *fde_ret)
{
	if (index->count == 0)
		return PP_FDE_NONE;
	if (!read_fde(&index->frames, pp_eh_index_search(index, avma), fde_ret))
		return PP_FDE_DAMAGED;
	return covers(fde_ret, avma);
}

PP_RARE void pp_eh_index_prepare(const struct pp_eh_index *index)
{
	uint64_t avma = index->first_avma, last_avma = index->last_avma;

	if (index->count == 0 || last_avma - avma > (uint64_t)PP_EH_HINTS * PP_EH_HINT_BYTES)
		return;
	avma -= avma % PP_EH_HINT_BYTES;
	for (uint64_t row = 0; avma <= last_avma + PP_EH_HINT_BYTES; avma += PP_EH_HINT_BYTES) {
		while (row + 1 < index->count &&
		       index_cell(index, row + 1, 0) <= (int64_t)(avma - index->hdr_avma))
			row++;
		set_hint(index, avma, row);
		struct pp_cursor fde =
			pp_view_cursor(&index->frames, index->hdr_avma + index_cell(index, row, 1));

		if (fde.left > 0)
			(void)*(const volatile uint8_t *)fde.at;
	}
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
		if (pp_cursor_u32(&body) == 0)
			continue;
		if (functions++ > 0 && covers(fde_ret, avma) == PP_FDE_FOUND)
			break;
		if (!read_fde(frames, entry_avma, fde_ret))
			return PP_FDE_DAMAGED;
	}
	if (functions == 1) {
		fde_ret->end_avma += code_avma - fde_ret->start_avma;
		fde_ret->start_avma = code_avma;
	}
	return functions > 0 ? covers(fde_ret, avma) : PP_FDE_NONE;
}
