#include "unwind/dwarf/eh_index.h"

enum { INDEX_ROW_BYTES = 8, MAX_HINTED_ROWS = 1024 };

/* How much is prefetched around the place where an FDE is guessed to lie. */
enum { FDE_GUESS_BYTES = 384 };

/* Column 0 is a function's start and column 1 its FDE, both as offsets from .eh_frame_hdr. */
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
	if (cursor.failed || version != 1 ||
	    table_encoding != (PP_EH_PE_DATAREL | PP_EH_PE_SDATA4) ||
	    count > cursor.left / INDEX_ROW_BYTES)
		return false;
	*index_ret = (struct pp_eh_index){ .table = cursor.at,
					   .count = count,
					   .hdr_avma = hdr_avma,
					   .eh_frame_avma = eh_frame_avma };
	if (count > 0) {
		index_ret->first_avma = hdr_avma + index_cell(index_ret, 0, 0);
		index_ret->last_avma = hdr_avma + index_cell(index_ret, count - 1, 0);
	}
	return true;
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

#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)

static void set_hint(const struct pp_eh_index *index, struct pp_eh_hints *hints, uint64_t avma,
		     uint64_t row)
{
	struct pp_eh_hint *hint = &hints->hint[pp_eh_hint_number(avma)];

	atomic_store_explicit(&hint->row, row, memory_order_relaxed);
	atomic_store_explicit(&hint->fde_offset, index_cell(index, row, 1), memory_order_relaxed);
}

/* A binary search of the whole table, which leaves hints for both ends of the block at `avma`. */
static PP_RARE uint64_t search_whole(const struct pp_eh_index *index, struct pp_eh_hints *hints,
				     uint64_t avma)
{
	uint64_t block_avma = avma / PP_EH_HINT_BYTES * PP_EH_HINT_BYTES;

	for (unsigned i = 0; i < 2; i++, block_avma += PP_EH_HINT_BYTES)
		set_hint(index, hints, block_avma, search(index, 0, index->count, block_avma));
	return search(index, 0, index->count, avma);
}

static inline void prefetch_frames(const struct pp_eh_index *index, uint64_t avma, size_t size)
{
	pp_prefetch(pp_view_prefetch_address(&index->frames, avma), size);
}

/* Hints may be another object's, so the answer is checked. */
static inline uint64_t search_by_hints(const struct pp_eh_index *index, struct pp_eh_hints *hints,
				       uint64_t avma)
{
	struct pp_eh_hint *hint = &hints->hint[pp_eh_hint_number(avma)];
	struct pp_eh_hint *next = &hints->hint[pp_eh_hint_number(avma + PP_EH_HINT_BYTES)];
	uint64_t low = RELAXED(hint->row), last = RELAXED(next->row);
	int64_t wanted = (int64_t)(avma - index->hdr_avma);

	if (low > last || last >= index->count || last - low > MAX_HINTED_ROWS)
		return search_whole(index, hints, avma);
	pp_prefetch(index->table + low * INDEX_ROW_BYTES, (last + 2 - low) * INDEX_ROW_BYTES);
	/* FDEs mostly lie in the order of their code: interpolate, and prefetch around there. */
	int64_t guess = RELAXED(hint->fde_offset);

	guess += (RELAXED(next->fde_offset) - guess) * (int64_t)(avma % PP_EH_HINT_BYTES) /
		 PP_EH_HINT_BYTES;
	prefetch_frames(index, index->hdr_avma + guess - FDE_GUESS_BYTES / 2, FDE_GUESS_BYTES);
	uint64_t row = search(index, low, last + 1, avma);

	if (index_cell(index, row, 0) > wanted ||
	    (row + 1 < index->count && index_cell(index, row + 1, 0) <= wanted))
		return search_whole(index, hints, avma);
	return row;
}

PP_HOT uint64_t pp_eh_index_search(const struct pp_eh_index *index, struct pp_eh_hints *hints,
				   uint64_t avma)
{
	if (index->count == 0)
		return 0;
	/* Most functions share one of the first CIEs. */
	prefetch_frames(index, index->eh_frame_avma, (size_t)2 * PP_CACHE_LINE_BYTES);
	uint64_t fde_avma =
		index->hdr_avma + index_cell(index, search_by_hints(index, hints, avma), 1);

	prefetch_frames(index, fde_avma, (size_t)2 * PP_CACHE_LINE_BYTES);
	return fde_avma;
}

enum pp_fde_search pp_eh_index_find(const struct pp_eh_index *index, struct pp_eh_hints *hints,
				    uint64_t avma, struct pp_fde *fde_ret)
{
	if (index->count == 0)
		return PP_FDE_NONE;
	if (!pp_fde_read(&index->frames, pp_eh_index_search(index, hints, avma), fde_ret))
		return PP_FDE_DAMAGED;
	return pp_fde_covers(fde_ret, avma);
}

PP_RARE void pp_eh_index_prepare(const struct pp_eh_index *index, struct pp_eh_hints *hints)
{
	uint64_t avma = index->first_avma, last_avma = index->last_avma;

	if (index->count == 0 || last_avma - avma > (uint64_t)PP_EH_HINTS * PP_EH_HINT_BYTES)
		return;
	avma -= avma % PP_EH_HINT_BYTES;
	for (uint64_t row = 0; avma <= last_avma + PP_EH_HINT_BYTES; avma += PP_EH_HINT_BYTES) {
		while (row + 1 < index->count &&
		       index_cell(index, row + 1, 0) <= (int64_t)(avma - index->hdr_avma))
			row++;
		set_hint(index, hints, avma, row);
		struct pp_cursor fde =
			pp_view_cursor(&index->frames, index->hdr_avma + index_cell(index, row, 1));

		/* A real load, since a prefetch takes no page fault. */
		if (fde.left > 0)
			(void)*(const volatile uint8_t *)fde.at;
	}
}
