#include "symbolize/line_header.h"

#include <dwarf.h>

/* Every form takes at least a byte. One that a header may not have fails the cursor. */
static struct pp_bytes take_value(struct pp_cursor *in, uint64_t form, size_t offset_size)
{
	switch (form) {
	case DW_FORM_string:
		return pp_cursor_string(in);
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
		return pp_cursor_take(in, offset_size);
	case DW_FORM_udata:
	case DW_FORM_strx:
		pp_cursor_uleb(in);
		return (struct pp_bytes){ 0 };
	case DW_FORM_data1:
		return pp_cursor_take(in, 1);
	case DW_FORM_data2:
		return pp_cursor_take(in, 2);
	case DW_FORM_data4:
		return pp_cursor_take(in, 4);
	case DW_FORM_data8:
		return pp_cursor_take(in, 8);
	case DW_FORM_data16:
		return pp_cursor_take(in, 16);
	case DW_FORM_block:
		return pp_cursor_take(in, pp_cursor_uleb(in));
	default:
		pp_cursor_fail(in);
		return (struct pp_bytes){ 0 };
	}
}

/* The list of folders, or that of files: the fields of an entry, and then the entries. */
static void read_entries(struct pp_cursor *in, size_t offset_size, GPtrArray *checksums)
{
	struct {
		uint64_t content, form;
	} fields[UINT8_MAX];
	size_t count = pp_cursor_u8(in);

	for (size_t i = 0; i < count; i++) {
		fields[i].content = pp_cursor_uleb(in);
		fields[i].form = pp_cursor_uleb(in);
	}
	for (uint64_t left = pp_cursor_uleb(in); left > 0 && count > 0 && !in->failed; left--) {
		const void *checksum = NULL;

		for (size_t i = 0; i < count; i++) {
			struct pp_bytes value = take_value(in, fields[i].form, offset_size);

			if (fields[i].content == DW_LNCT_MD5 && fields[i].form == DW_FORM_data16)
				checksum = value.data;
		}
		if (checksum && checksums)
			g_ptr_array_add(checksums, (void *)checksum);
	}
}

GPtrArray *pp_line_header_checksums(struct pp_bytes section, uint64_t offset)
{
	struct pp_cursor all = pp_cursor_over(section.data, section.size);
	GPtrArray *checksums = g_ptr_array_new();

	pp_cursor_take(&all, offset);
	uint64_t length = pp_cursor_u32(&all);
	size_t offset_size = length == UINT32_MAX ? 8 : 4;
	struct pp_cursor table =
		pp_cursor_split(&all, offset_size == 8 ? pp_cursor_u64(&all) : length);

	if (pp_cursor_u16(&table) != 5)
		return checksums;
	pp_cursor_take(&table, 2); /* address_size, segment_selector_size */
	struct pp_cursor header = pp_cursor_split(&table, pp_cursor_uint(&table, offset_size));

	pp_cursor_take(&header, 5); /* from minimum_instruction_length to line_range */
	pp_cursor_take(&header, pp_cursor_u8(&header) - 1); /* standard_opcode_lengths */
	read_entries(&header, offset_size, NULL);
	read_entries(&header, offset_size, checksums);
	if (header.failed)
		g_ptr_array_set_size(checksums, 0);
	return checksums;
}
