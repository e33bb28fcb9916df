#include "symbolize/eh_frame_hdr.h"

#include <dwarf.h>
#include <string.h>

/*
 * The binary search table of .eh_frame_hdr. Each row has the address of a function and that of its
 * FDE, as signed 32-bit offsets from `base_svma`, the start of the section.
 */
struct fde_search_table {
	struct pp_cursor rows;
	uint64_t base_svma;
	uint32_t count;
};

enum { ROW_SIZE = 8 };

static uint64_t read_offset(struct pp_cursor *cursor, uint64_t from_svma)
{
	return from_svma + (uint64_t)(int32_t)pp_cursor_u32(cursor);
}

static struct fde_search_table find_table(const struct pp_elf_file *file)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;

		struct pp_cursor header = pp_elf_at(file, segment.p_vaddr);
		uint8_t version = pp_cursor_u8(&header);
		uint8_t eh_frame_ptr_enc = pp_cursor_u8(&header) & 7;
		uint8_t fde_count_enc = pp_cursor_u8(&header);
		uint8_t table_enc = pp_cursor_u8(&header);

		pp_cursor_take(&header, eh_frame_ptr_enc == DW_EH_PE_udata4 ? 4 : 8);

		uint32_t count = pp_cursor_u32(&header);

		if (version == 1 && fde_count_enc == DW_EH_PE_udata4 &&
		    table_enc == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
		    count <= header.left / ROW_SIZE)
			return (struct fde_search_table){ header, segment.p_vaddr, count };
	}
	return (struct fde_search_table){ 0 };
}

static struct pp_cursor row_at(const struct fde_search_table *table, size_t index)
{
	return pp_cursor_over(table->rows.at + index * ROW_SIZE, ROW_SIZE);
}

/*
 * After its length and its CIE pointer, 4 bytes each, an FDE has pc_begin and pc_range. Their
 * encoding is given by the CIE. Rather than parse that, try 8 and 4 bytes, absolute and relative
 * to the field, and take the encoding in which pc_begin is `start_svma`. Returns pc_range, or 0.
 */
static uint64_t function_size(const struct pp_elf_file *file, uint64_t fde_svma,
			      uint64_t start_svma)
{
	uint64_t field_svma = fde_svma + 8;
	struct pp_cursor narrow = pp_elf_at(file, field_svma), wide = narrow;
	uint64_t wide_start = pp_cursor_u64(&wide);
	uint64_t narrow_start = read_offset(&narrow, 0);

	if (wide_start == start_svma || field_svma + wide_start == start_svma)
		return pp_cursor_u64(&wide);
	if (narrow_start == start_svma || field_svma + narrow_start == start_svma)
		return pp_cursor_u32(&narrow);
	return 0;
}

static struct pp_svma_range range_at(const struct pp_elf_file *file,
				     const struct fde_search_table *table, size_t index)
{
	struct pp_cursor row = row_at(table, index);
	uint64_t start_svma = read_offset(&row, table->base_svma);
	uint64_t fde_svma = read_offset(&row, table->base_svma);

	return (struct pp_svma_range){
		.start = start_svma, .end = start_svma + function_size(file, fde_svma, start_svma)
	};
}

/*
 * Index .eh_frame itself. Compilers write pc_begin in 4 bytes, relative to the field. An FDE in
 * another encoding gives, read so, no range of code, and is left out.
 */
static void scan_frames(struct pp_elf_file *file)
{
	GElf_Shdr header = { 0 };
	Elf_Scn *section = NULL;

	file->has_scanned_fdes = true;
	while ((section = elf_nextscn(file->elf, section)) &&
	       !(gelf_getshdr(section, &header) &&
		 !strcmp(pp_elf_section_name(file, &header), ".eh_frame")))
		continue;

	struct pp_cursor rest = pp_elf_at(file, header.sh_addr);
	struct pp_cursor frames = pp_cursor_split(&rest, section ? header.sh_size : 0);

	while (frames.left > 0) {
		uint64_t field_svma = header.sh_addr + header.sh_size - frames.left + 8;
		struct pp_cursor entry = pp_cursor_split(&frames, pp_cursor_u32(&frames));
		bool is_fde = pp_cursor_u32(&entry) != 0;
		uint64_t start_svma = read_offset(&entry, field_svma);
		uint64_t end_svma = start_svma + pp_cursor_u32(&entry);
		const struct pp_svma_range *code = pp_ranges_find(&file->code, start_svma);

		if (is_fde && !entry.failed && code && end_svma <= code->end)
			pp_ranges_add(&file->fdes, start_svma, end_svma, 0);
	}
}

static bool find_without_table(struct pp_elf_file *file, uint64_t svma,
			       struct pp_svma_range *range_ret)
{
	if (!file->has_scanned_fdes)
		scan_frames(file);

	const struct pp_svma_range *found = pp_ranges_find(&file->fdes, svma);

	if (found)
		*range_ret = *found;
	return found != NULL;
}

bool pp_function_range(struct pp_elf_file *file, uint64_t svma, struct pp_svma_range *range_ret)
{
	struct fde_search_table table = find_table(file);
	size_t low = 0, high = table.count;

	if (table.count == 0)
		return find_without_table(file, svma, range_ret);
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
	*range_ret = range_at(file, &table, low - 1);
	return svma - range_ret->start < range_ret->end - range_ret->start;
}

GArray *pp_function_ranges(struct pp_elf_file *file)
{
	struct fde_search_table table = find_table(file);

	if (table.count == 0 && !file->has_scanned_fdes)
		scan_frames(file);
	if (file->fdes.all)
		return g_array_copy(file->fdes.all);
	GArray *ranges = g_array_new(false, false, sizeof(struct pp_svma_range));

	for (size_t i = 0; i < table.count; i++) {
		struct pp_svma_range range = range_at(file, &table, i);

		g_array_append_val(ranges, range);
	}
	return ranges;
}
