#include "symbolize/eh_frame_hdr.h"

#include <dwarf.h>

/* The sorted table of .eh_frame_hdr. Each row has a function and its entry, relative to `base`. */
struct table {
	struct pp_cursor rows;
	uint64_t base_svma;
	uint32_t count;
};

enum { ROW_SIZE = 8 };

static uint64_t read_offset(struct pp_cursor *cursor, uint64_t from_svma)
{
	return from_svma + (uint64_t)(int32_t)pp_cursor_u32(cursor);
}

static struct table find_table(const struct pp_elf *file)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;

		struct pp_cursor header = pp_elf_at(file, segment.p_vaddr);
		uint8_t version = pp_cursor_u8(&header);
		uint8_t pointer_form = pp_cursor_u8(&header) & 7;
		uint8_t count_form = pp_cursor_u8(&header);
		uint8_t row_form = pp_cursor_u8(&header);

		pp_cursor_take(&header, pointer_form == DW_EH_PE_udata4 ? 4 : 8);

		uint32_t count = pp_cursor_u32(&header);

		if (version == 1 && count_form == DW_EH_PE_udata4 &&
		    row_form == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
		    count <= header.left / ROW_SIZE)
			return (struct table){ header, segment.p_vaddr, count };
	}
	return (struct table){ 0 };
}

static struct pp_cursor row_at(const struct table *table, size_t index)
{
	return pp_cursor_over(table->rows.at + index * ROW_SIZE, ROW_SIZE);
}

/*
 * An entry holds the function's start and then its size, both in a form that a parent entry names.
 * The start is known already, so the form is the one that gives it.
 */
static uint64_t function_size(const struct pp_elf *file, uint64_t entry_svma, uint64_t start_svma)
{
	uint64_t field_svma = entry_svma + 8;
	struct pp_cursor narrow = pp_elf_at(file, field_svma), wide = narrow;
	uint64_t wide_start = pp_cursor_u64(&wide);
	uint64_t narrow_start = read_offset(&narrow, 0);

	if (wide_start == start_svma || field_svma + wide_start == start_svma)
		return pp_cursor_u64(&wide);
	if (narrow_start == start_svma || field_svma + narrow_start == start_svma)
		return pp_cursor_u32(&narrow);
	return 0;
}

bool pp_function_start(const struct pp_elf *file, uint64_t svma, uint64_t *start_ret)
{
	struct table table = find_table(file);
	size_t low = 0, high = table.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct pp_cursor row = row_at(&table, middle);

		if (read_offset(&row, table.base_svma) <= svma)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return false;

	struct pp_cursor row = row_at(&table, low - 1);
	uint64_t start_svma = read_offset(&row, table.base_svma);
	uint64_t entry_svma = read_offset(&row, table.base_svma);

	if (svma - start_svma >= function_size(file, entry_svma, start_svma))
		return false;
	*start_ret = start_svma;
	return true;
}
